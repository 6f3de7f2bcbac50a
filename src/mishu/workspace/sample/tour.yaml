# What the demo's console says of each person in people.yaml, and the questions that it offers them.
A9956:
  about: {en: Employee, zh: 员工}
  examples:
    en:
      - How many days of unused annual leave can I carry over?
      - I need three days off from next Monday
      - Headcount by department
      - I live in Suzhou and I am allergic to peanuts
    zh: [年假可以结转吗？, 下周一请三天年假, 各部门的员工人数, 我住在苏州，对花生过敏]
M1001:
  about: {en: Hangzhou manager, zh: 杭州客户经理}
  examples: &managers
    en:
      - Loan amount by month this year
      - Loans overdue by more than 60 days
      - What is the longest term for a mortgage?
      - I want to claim an expense
    zh: [今年各月的发放额, 逾期超过60天的贷款有哪些, 房贷期限最长是多少年？, 查张三的信息]
M1002:
  about: {en: Shanghai manager, zh: 上海客户经理}
  examples: *managers
H2001:
  about: {en: Human resources, zh: 人力资源}
  examples:
    en:
      - What is the salary band for G4?
      - How do I appeal against my bonus?
      - Headcount by city
      - I need some days off
    zh: [G4 的月基本工资区间是多少？, 对奖金结果有异议怎么申诉？, 各城市的员工人数, 我要请假]
D4001:
  about: {en: Auditor, zh: 审计}
  examples:
    en:
      - Loan amount by region this year
      - Overdue rate by product
      - Top 3 branches by loan amount last year
      - Who approves a mortgage of CNY 4 million?
    zh: [今年各地区的发放额, 各产品的逾期率, 去年发放额最高的3个支行, 一笔 400 万元的房贷由谁审批？]
admin:
  about: {en: Administrator, zh: 管理员}
  examples:
    en:
      - How do I connect to the VPN?
      - What should I do if I lose my laptop?
      - How do I report a phishing email?
      - How long is marriage leave?
    zh: [怎么连接 VPN？, 笔记本电脑丢了该怎么处理？, 收到钓鱼邮件怎么上报？, 婚假有多少天？]
