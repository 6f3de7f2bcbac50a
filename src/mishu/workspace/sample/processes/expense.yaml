title: [费用报销, Expense claim]
examples: [我要报销, 报销昨天的打车费86元, 帮我提交一张报销单, I want to claim an expense, Reimburse my hotel bill]
fields:
  category:
    label: 费用类别
    enum:
      交通: [打车, 出租车, 高铁, 机票, taxi, train, flight]
      住宿: [酒店, hotel]
      餐饮: [餐费, 吃饭, 招待, meal, lunch, dinner]
      其他: [other]
  amount: {type: number, label: 金额, min: 0.01, max: 50000}
  spent_on: {type: date, label: 发生日期, synonyms: date, prefer: past}
  reason: {label: 事由}
  department: {label: 部门, attribute: department}
checks:
  - {rule: spent_on <= today, message: [发生日期不能晚于今天。, The date cannot be in the future.]}
  - {rule: spent_on >= today - 30, message: [须在费用发生后 30 天内报销。, A claim must be made within 30 days.]}
approver: manager
submit: {tool: file_application}
