graph_done: Done.
