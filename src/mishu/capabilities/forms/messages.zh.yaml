# 表单与路由。要修改某一项，请在工作区的 prompts/zh.yaml 中写出它的键。

which_intent: "您指的是哪一项？请回复序号。\n{choices}"
asks_in_words: "{message}\n请回复“确认”或“取消”。"
process_missing: 请告诉我：{labels}。
process_not_taken: 这条消息的内容没有填入您未完成的{title}。如要填写，请说“{label}改成……”；如要查看表单，请说“继续”。
process_correct: 请修改，或回复“取消”。
process_confirm: 回复“确认”即可提交，也可以告诉我要改什么。
process_submitted: "{title}已提交。回执：{receipt}"
process_cancelled: "{title}已取消，没有提交。"
process_refused: "{title}未被受理：{reason}"
process_turned_down: "{by} 驳回了{title}。{reason}"
process_awaits: 正在等待另一位有 {role} 角色的同事审批，结果会出现在本对话中。
process_in_doubt: 无法确定办公系统是否已收到，我不会自行重发。请到办公系统核实，再把运行 {run} 标记为 done、retry 或 failed。
process_true: 是
process_false: 否
process_not_text: 请填写文字。
process_not_yes_or_no: 请回答是或否。
process_not_a_choice: 请从 {choices} 中选择。
process_too_long: 最多 {most} 个字符。
process_not_the_form: 格式不对。{description}
process_not_a_time: 请给出具体日期，如 2027-01-11 或“下周一上午九点”。
process_not_a_number: 请填写数字。
process_not_whole: 请填写整数。
process_too_small: 不能小于 {least}。
process_too_large: 不能大于 {most}。
process_not_computed: 无法由现有内容算出。
process_not_looked_up: 查询失败。{problem}
process_not_above_zero: 必须大于 0。
process_changed: 已修改：{labels}。
