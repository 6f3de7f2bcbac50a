content_refused: The content filter of the model's provider refused this request. Try putting it another way.
