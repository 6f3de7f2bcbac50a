# Forms and routing. To change an entry, give its key in the workspace's prompts/en.yaml.

which_intent: "Which do you mean? Reply with its number.\n{choices}"
asks_in_words: "{message}\nReply “confirm” or “cancel”."
process_missing: "Please tell me: {labels}."
process_not_taken: Nothing in that message went into your open form, {title}. To give a value, say “change {label} to …”. To see the form, say “continue”.
process_correct: Please correct it, or reply “cancel”.
process_confirm: Reply “confirm” to submit it, or tell me what to change.
process_submitted: "{title} has been submitted. Receipt: {receipt}"
process_cancelled: "{title} is cancelled. Nothing was submitted."
process_refused: "{title} was not accepted: {reason}"
process_turned_down: "{by} turned down {title}. {reason}"
process_awaits: It waits for approval from someone else with the role {role}. The decision will appear in this conversation.
process_in_doubt: I cannot tell whether the office system received it, and I will not send it again by myself. Check there, then settle the run {run} as done, retry or failed.
process_true: "yes"
process_false: "no"
process_not_text: give text.
process_not_yes_or_no: answer yes or no.
process_not_a_choice: choose one of {choices}.
process_too_long: give at most {most} characters.
process_not_the_form: that is not of the right form. {description}
process_not_a_time: give a day, such as 2027-01-11 or “next Monday at 9”.
process_not_a_number: give a number.
process_not_whole: give a whole number.
process_too_small: give at least {least}.
process_too_large: give at most {most}.
process_not_computed: it cannot be worked out from these values.
process_not_looked_up: it could not be looked up. {problem}
process_not_above_zero: give more than 0.
process_changed: "Changed: {labels}."
