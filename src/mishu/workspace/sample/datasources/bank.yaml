# Chengxi Bank's fictional loans and deposits. A manager sees their own customers, and an auditor everyone's.
# Accounts follow the rule on their customers, and repayments the rule on their loans.
url: sqlite:///bank.db
label: 信贷与存款
description: Loans, repayments and deposits, by branch, region and product.
roles: [manager, auditor]
reviewer: auditor
model_sql: true

tables:
  t_branch:
    label: 支行
    columns:
      region: {values: {北京: Beijing, 上海: Shanghai, 杭州: Hangzhou, 西安: [Xi'an, Xian]}}
  t_manager: {label: 客户经理}
  t_customer:
    label: 客户
    synonyms: [customer]
    rows: &own {auditor: "true", "*": "manager_id = :user_id"}
    record: name
    columns:
      id: {label: 客户号}
      name: {label: 姓名}
      phone: {label: 电话, synonyms: [手机号, phone number], mask: true}
      id_number: {label: 身份证号, mask: true}
      manager_id: {label: 客户经理}
  t_account:
    label: 账户
    columns:
      kind: {label: 账户类型, values: {活期: current, 定期: fixed term}}
      balance: {label: 余额}
  t_loan:
    label: 贷款
    synonyms: [loan, issued]
    rows: *own
    columns:
      id: {label: 贷款号}
      amount: {label: 金额}
      issued_at: {label: 放款时间, time: iso}
      overdue_days: {label: 逾期天数}
      product:
        values:
          个人房贷: [房贷, 个人住房贷款, 按揭, mortgage, home loan]
          消费贷: [消费贷款, consumer loan]
          经营贷: [经营贷款, business loan]
  t_repayment:
    label: 还款
    columns:
      amount: {label: 还款金额}
      paid_at: {label: 还款时间, time: iso}

joins:
  - {from: t_loan.branch_id, to: t_branch.id, cardinality: many_to_one}
  - {from: t_loan.customer_id, to: t_customer.id, cardinality: many_to_one}
  - {from: t_loan.manager_id, to: t_manager.id, cardinality: many_to_one}
  - {from: t_repayment.loan_id, to: t_loan.id, cardinality: many_to_one}
  - {from: t_account.customer_id, to: t_customer.id, cardinality: many_to_one}
  - {from: t_account.branch_id, to: t_branch.id, cardinality: many_to_one}
  - {from: t_customer.manager_id, to: t_manager.id, cardinality: many_to_one}

metrics:
  loan_amount:
    label: 发放额
    synonyms: [发放金额, 放款额, 放款金额, 放款, 发放, 贷款金额, 贷款总额, 贷款额, lending, lend, lent, amount issued, disbursement]
    table: t_loan
    value: amount
    unit: 元
  loan_count: {label: 贷款笔数, synonyms: [发放笔数, 放款笔数], table: t_loan, aggregate: count}
  overdue_amount: {label: 逾期金额, table: t_loan, value: amount, where: overdue_days > 0, unit: 元}
  overdue_rate: {label: 逾期率, formula: 100 * overdue_amount / loan_amount, unit: "%"}
  repayments: {label: 还款额, synonyms: [还款金额, amount repaid], table: t_repayment, value: amount, unit: 元}
  deposits: {label: 存款余额, synonyms: [存款, deposit balance], table: t_account, value: balance, unit: 元}
  customer_count: {label: 客户数, table: t_customer, aggregate: count}

dimensions:
  branch: {label: 支行, synonyms: [网点], column: t_branch.name}
  region: {label: 地区, synonyms: [城市, city], column: t_branch.region}
  product: {label: 产品, synonyms: [贷款类型, 贷款品种, loan type], column: t_loan.product}
  manager: {label: 客户经理, column: t_manager.name}
  customer: {label: 客户, column: t_customer.name}

templates:
  overdue_loans:
    label: 逾期贷款清单
    examples: ["逾期超过{days}天的贷款有哪些", "loans overdue by more than {days} days"]
    parameters:
      days: {type: integer, label: 逾期天数}
    sql: >-
      SELECT c.name AS customer, l.product, l.issued_at, l.amount, l.overdue_days
      FROM t_loan l JOIN t_customer c ON c.id = l.customer_id
      WHERE l.overdue_days > :days ORDER BY l.overdue_days DESC

rules:
  - 发放额按放款日统计，不扣除已还本金。

examples:
  - 2025年12月北京地区各支行的个人房贷发放额（≥50万）总和
  - Loan amount by month this year
  - 上个月各地区的发放额同比

deny:
  - {columns: [t_customer.id_number, t_account.balance], reason: 身份证号不得与存款余额一同导出。}
