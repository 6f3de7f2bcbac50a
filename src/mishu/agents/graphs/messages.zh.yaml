graph_done: 已完成。
