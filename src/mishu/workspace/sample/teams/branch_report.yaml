# Needs a language model. As a manager or an auditor, try: @branch_report 写一份2025年12月的支行月报
description: Writes the monthly branch report, with each branch's lending and the rules that apply.
examples: [写一份上个月的支行月报, 生成支行月度经营报告, Write the monthly branch report for December]
keywords: [支行月报, monthly branch report]
roles: [manager, auditor]

members:
  data: {agent: branch_data}
  policy: {agent: branch_policy}
  writer: {agent: branch_writer}

tasks:
  figures:
    member: data
    do: Get the month's loan amount and overdue rate for each branch.
    type: loan_figures
    share: [writer]
    priority: 1
  rules:
    member: policy
    do: Find the approval limits for home loans, and the rules on borrowers' overdue records.
    type: lending_rules
    share: [writer]
  report:
    member: writer
    do: Write the monthly branch report.
    needs:
      - {task: figures, type: loan_figures, if_failed: last_good}
      - {task: rules, type: lending_rules, if_failed: go_on}
