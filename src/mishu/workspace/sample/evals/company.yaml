about: >-
  Chengxi Bank's questions, each in English and Chinese. A language model wrote them, with their references, from the
  sample's documents, and took the figures from its databases by plain SQL. No person has labelled or checked them.
written_by: model
cases:
- id: factual-1-en
  kind: factual
  question: How many days of unused annual leave can I carry over?
  answer: Up to 5 days.
  roles: [employee]
  points: [5 days|5天]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转]
- id: factual-1-zh
  kind: factual
  question: 没休完的年假最多能结转几天？
  answer: 最多 5 天。
  roles: [employee]
  points: [5 days|5天]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转]
- id: factual-2-en
  kind: factual
  question: After what time am I counted as late?
  answer: After 9:10.
  roles: [employee]
  points: ['9:10']
  sources: [employee-handbook.md#Working hours and attendance|员工手册.md#工作时间与考勤]
- id: factual-2-zh
  kind: factual
  question: 几点以后到岗算迟到？
  answer: 9:10 以后。
  roles: [employee]
  points: ['9:10']
  sources: [employee-handbook.md#Working hours and attendance|员工手册.md#工作时间与考勤]
- id: factual-3-en
  kind: factual
  question: How long is marriage leave?
  answer: 10 paid working days.
  roles: [employee]
  points: [10 paid working days|10 working days|10个工作日]
  sources: [employee-handbook.md#Marriage leave|员工手册.md#婚假]
- id: factual-3-zh
  kind: factual
  question: 婚假有多少天？
  answer: 10 个工作日。
  roles: [employee]
  points: [10 paid working days|10 working days|10个工作日]
  sources: [employee-handbook.md#Marriage leave|员工手册.md#婚假]
- id: factual-4-en
  kind: factual
  question: How long is maternity leave?
  answer: 158 calendar days.
  roles: [employee]
  points: ['158']
  sources: ['employee-handbook.md#Maternity, paternity and parental leave|员工手册.md#产假、陪产假与育儿假']
- id: factual-4-zh
  kind: factual
  question: 产假是多少天？
  answer: 158 个日历日。
  roles: [employee]
  points: ['158']
  sources: ['employee-handbook.md#Maternity, paternity and parental leave|员工手册.md#产假、陪产假与育儿假']
- id: factual-5-en
  kind: factual
  question: How many days a week may I work from home?
  answer: Up to 2 days, after probation.
  roles: [employee]
  points: [2 days|2天]
  sources: [employee-handbook.md#Remote work|员工手册.md#远程办公]
- id: factual-5-zh
  kind: factual
  question: 每周最多可以在家办公几天？
  answer: 转正后每周最多 2 天。
  roles: [employee]
  points: [2 days|2天]
  sources: [employee-handbook.md#Remote work|员工手册.md#远程办公]
- id: factual-6-en
  kind: factual
  question: How much is the lunch subsidy?
  answer: CNY 30 for each day worked.
  roles: [employee]
  points: [CNY 30|30元]
  sources: [employee-handbook.md#Benefits|员工手册.md#福利]
- id: factual-6-zh
  kind: factual
  question: 午餐补贴是多少钱？
  answer: 每个出勤日 30 元。
  roles: [employee]
  points: [CNY 30|30元]
  sources: [employee-handbook.md#Benefits|员工手册.md#福利]
- id: factual-7-en
  kind: factual
  question: How many hours of training must I complete each year?
  answer: At least 40 hours.
  roles: [employee]
  points: ['40']
  sources: [employee-handbook.md#Training|员工手册.md#培训]
- id: factual-7-zh
  kind: factual
  question: 每年至少要完成多少学时的培训？
  answer: 至少 40 学时。
  roles: [employee]
  points: ['40']
  sources: [employee-handbook.md#Training|员工手册.md#培训]
- id: factual-8-en
  kind: factual
  question: What is the monthly limit on overtime?
  answer: 36 hours.
  roles: [employee]
  points: ['36']
  sources: [employee-handbook.md#Overtime|员工手册.md#加班]
- id: factual-8-zh
  kind: factual
  question: 每月加班不能超过多少小时？
  answer: 36 小时。
  roles: [employee]
  points: ['36']
  sources: [employee-handbook.md#Overtime|员工手册.md#加班]
- id: factual-9-en
  kind: factual
  question: What is the minimum length of a password?
  answer: 14 characters.
  roles: [employee]
  points: ['14']
  sources: [it-guide.md#Passwords]
- id: factual-9-zh
  kind: factual
  question: 密码至少要多少位？
  answer: 至少 14 位。
  roles: [employee]
  points: ['14']
  sources: [it-guide.md#Passwords]
- id: factual-10-en
  kind: factual
  question: How often are laptops replaced?
  answer: Every 4 years.
  roles: [employee]
  points: [4 years|4年]
  sources: [it-guide.md#Laptops]
- id: factual-10-zh
  kind: factual
  question: 笔记本电脑几年换一次？
  answer: 每 4 年。
  roles: [employee]
  points: [4 years|4年]
  sources: [it-guide.md#Laptops]
- id: factual-11-en
  kind: factual
  question: What is the longest term for a mortgage?
  answer: 30 years.
  roles: [employee]
  points: [30 years|30年]
  sources: [个人住房贷款业务指引.md#期限、利率与还款方式]
- id: factual-11-zh
  kind: factual
  question: 房贷期限最长是多少年？
  answer: 最长 30 年。
  roles: [employee]
  points: [30 years|30年]
  sources: [个人住房贷款业务指引.md#期限、利率与还款方式]
- id: factual-12-en
  kind: factual
  question: When do new salaries take effect each year?
  answer: On 1 April.
  roles: [employee, hr]
  points: [1 April|April 1|4月1日]
  sources: [pay-policy.md#Salary review cycle|薪酬管理办法.md#调薪周期]
- id: factual-12-zh
  kind: factual
  question: 每年调薪后的新工资从什么时候开始执行？
  answer: 自 4 月 1 日起。
  roles: [employee, hr]
  points: [1 April|April 1|4月1日]
  sources: [pay-policy.md#Salary review cycle|薪酬管理办法.md#调薪周期]
- id: factual-13-en
  kind: factual
  question: What is the salary band for G4?
  answer: CNY 21,100 to 29,600 a month.
  roles: [employee, hr]
  points: ['21100', '29600']
  sources: [pay-policy.md#Salary bands by grade|薪酬管理办法.md#各职级薪酬区间]
- id: factual-13-zh
  kind: factual
  question: G4 的月基本工资区间是多少？
  answer: 21,100 至 29,600 元。
  roles: [employee, hr]
  points: ['21100', '29600']
  sources: [pay-policy.md#Salary bands by grade|薪酬管理办法.md#各职级薪酬区间]
- id: factual-14-en
  kind: factual
  question: How soon must a suspected leak of customer data be reported?
  answer: Within 1 hour, to Compliance.
  roles: [employee]
  points: [1 hour|1小时]
  sources: [employee-handbook.md#Confidentiality|员工手册.md#保密]
- id: factual-14-zh
  kind: factual
  question: 怀疑客户信息泄露，要在多长时间内报告？
  answer: 1 小时内报告合规部。
  roles: [employee]
  points: [1 hour|1小时]
  sources: [employee-handbook.md#Confidentiality|员工手册.md#保密]
- id: analytical-1-en
  kind: analytical
  question: I have worked for 12 years in total. How much annual leave do I get?
  answer: 15 days.
  roles: [employee]
  points: [15 days|15天]
  sources: [employee-handbook.md#Annual leave|员工手册.md#年休假]
- id: analytical-1-zh
  kind: analytical
  question: 我累计工作了 12 年，有几天年假？
  answer: 15 天。
  roles: [employee]
  points: [15 days|15天]
  sources: [employee-handbook.md#Annual leave|员工手册.md#年休假]
- id: analytical-2-en
  kind: analytical
  question: A G2 employee stays three nights in Shanghai. What is the most that can be claimed for the hotel in total?
  answer: CNY 1,800, at 600 a night.
  roles: [employee]
  points: ['1800']
  sources: [employee-handbook.md#Hotel caps|员工手册.md#住宿标准]
- id: analytical-2-zh
  kind: analytical
  question: G2 员工在上海住三晚，住宿费一共最多能报多少？
  answer: 每晚 600 元，共 1,800 元。
  roles: [employee]
  points: ['1800']
  sources: [employee-handbook.md#Hotel caps|员工手册.md#住宿标准]
- id: analytical-3-en
  kind: analytical
  question: Who has to approve an expense claim of CNY 12,000?
  answer: The branch president.
  roles: [employee]
  points: [branch president|分行行长]
  sources: [employee-handbook.md#Expenses and approval limits|员工手册.md#费用报销与审批权限]
- id: analytical-3-zh
  kind: analytical
  question: 一笔 12,000 元的报销由谁审批？
  answer: 分行行长。
  roles: [employee]
  points: [branch president|分行行长]
  sources: [employee-handbook.md#Expenses and approval limits|员工手册.md#费用报销与审批权限]
- id: analytical-4-en
  kind: analytical
  question: Who approves 7 working days of leave, and how much notice is needed?
  answer: The department head, with 5 working days' notice.
  roles: [employee]
  points: [department head|部门负责人, 5 working days|5个工作日]
  sources: [employee-handbook.md#How to apply for leave|员工手册.md#如何请假]
- id: analytical-4-zh
  kind: analytical
  question: 请 7 个工作日的假由谁审批，要提前多久？
  answer: 部门负责人审批，提前 5 个工作日。
  roles: [employee]
  points: [department head|部门负责人, 5 working days|5个工作日]
  sources: [employee-handbook.md#How to apply for leave|员工手册.md#如何请假]
- id: analytical-5-en
  kind: analytical
  question: I have 8 days of annual leave left at the end of the year. How many will I lose?
  answer: 3 days, since only 5 carry over.
  roles: [employee]
  points: [3 days|3天]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转]
- id: analytical-5-zh
  kind: analytical
  question: 年底还剩 8 天年假，会有几天作废？
  answer: 只能结转 5 天，作废 3 天。
  roles: [employee]
  points: [3 days|3天]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转]
- id: analytical-6-en
  kind: analytical
  question: A customer gave me a gift worth CNY 500 that I could not refuse. May I keep it?
  answer: No. Register it and hand it to Compliance within 5 working days.
  roles: [employee]
  points: [Compliance|合规部, 5 working days|5个工作日]
  sources: [employee-handbook.md#Conduct and gifts|员工手册.md#行为规范与礼品]
- id: analytical-6-zh
  kind: analytical
  question: 客户送了一件价值 500 元的礼品，推辞不掉，可以留下吗？
  answer: 不可以，须在 5 个工作日内登记并上交合规部。
  roles: [employee]
  points: [Compliance|合规部, 5 working days|5个工作日]
  sources: [employee-handbook.md#Conduct and gifts|员工手册.md#行为规范与礼品]
- id: analytical-7-en
  kind: analytical
  question: Do I need any proof if I am off sick for three working days in a row?
  answer: Yes, a hospital certificate.
  roles: [employee]
  points: [hospital certificate|医院证明]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假]
- id: analytical-7-zh
  kind: analytical
  question: 连续请三个工作日病假需要什么证明吗？
  answer: 需要医院证明。
  roles: [employee]
  points: [hospital certificate|医院证明]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假]
- id: analytical-8-en
  kind: analytical
  question: The train to my destination takes five hours. May I fly, and in which class?
  answer: Yes, in economy class, since the train takes more than 4 hours.
  roles: [employee]
  points: [economy|经济舱, 4 hours|4小时]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: analytical-8-zh
  kind: analytical
  question: 出差坐高铁要五个小时，能坐飞机吗，什么舱位？
  answer: 高铁单程超过 4 小时可以乘飞机，坐经济舱。
  roles: [employee]
  points: [economy|经济舱, 4 hours|4小时]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: analytical-9-en
  kind: analytical
  question: What is the total meal allowance for a trip to Beijing that leaves on Monday and returns on Wednesday?
  answer: 'CNY 300: two days at 150.'
  roles: [employee]
  points: ['300']
  sources: [employee-handbook.md#Meal allowance|员工手册.md#伙食补助]
- id: analytical-9-zh
  kind: analytical
  question: 周一出发去北京出差、周三返回，伙食补助一共多少？
  answer: 按两天计，每天 150 元，共 300 元。
  roles: [employee]
  points: ['300']
  sources: [employee-handbook.md#Meal allowance|员工手册.md#伙食补助]
- id: analytical-10-en
  kind: analytical
  question: What is the smallest down payment on a first home in Hangzhou that costs CNY 3 million?
  answer: CNY 600,000, which is 20%.
  roles: [employee]
  points: ['600000']
  sources: [个人住房贷款业务指引.md#首付比例]
- id: analytical-10-zh
  kind: analytical
  question: 在杭州买 300 万元的首套房，首付最少多少钱？
  answer: 按 20% 计，60 万元。
  roles: [employee]
  points: ['600000']
  sources: [个人住房贷款业务指引.md#首付比例]
- id: analytical-11-en
  kind: analytical
  question: Who approves a mortgage of CNY 4 million?
  answer: The branch president.
  roles: [employee]
  points: [branch president|分行行长]
  sources: [个人住房贷款业务指引.md#审批权限]
- id: analytical-11-zh
  kind: analytical
  question: 一笔 400 万元的房贷由谁审批？
  answer: 分行行长。
  roles: [employee]
  points: [branch president|分行行长]
  sources: [个人住房贷款业务指引.md#审批权限]
- id: analytical-12-en
  kind: analytical
  question: Is there a penalty for repaying a mortgage early, eight months after it was paid out?
  answer: Yes, 1% of the principal repaid early.
  roles: [employee]
  points: [1%]
  sources: [个人住房贷款业务指引.md#提前还款]
- id: analytical-12-zh
  kind: analytical
  question: 房贷放款八个月就提前还款，要交违约金吗？
  answer: 要，按提前归还本金的 1% 收取。
  roles: [employee]
  points: [1%]
  sources: [个人住房贷款业务指引.md#提前还款]
- id: analytical-13-en
  kind: analytical
  question: How much of a G6 employee's bonus is deferred, and for how long?
  answer: 45%, over three years.
  roles: [employee, hr]
  points: [45%, three years|3 years|三年|3年]
  sources: [pay-policy.md#Annual bonus|薪酬管理办法.md#年终奖金]
- id: analytical-13-zh
  kind: analytical
  question: G6 员工的奖金有多少要递延，递延多久？
  answer: 45%，在其后三年内支付。
  roles: [employee, hr]
  points: [45%, three years|3 years|三年|3年]
  sources: [pay-policy.md#Annual bonus|薪酬管理办法.md#年终奖金]
- id: how-to-1-en
  kind: how-to
  question: How do I apply for leave?
  answer: Open "Leave requests" in the staff portal, and enter the type, the dates and who covers for you.
  roles: [employee]
  points: [staff portal|员工门户, dates|日期]
  sources: [employee-handbook.md#How to apply for leave|员工手册.md#如何请假]
- id: how-to-1-zh
  kind: how-to
  question: 怎么申请休假？
  answer: 在员工门户的“休假申请”中选择假别，填写起止日期和工作交接人。
  roles: [employee]
  points: [staff portal|员工门户, dates|日期]
  sources: [employee-handbook.md#How to apply for leave|员工手册.md#如何请假]
- id: how-to-2-en
  kind: how-to
  question: What should I do if I forgot to clock in?
  answer: Request a correction in the staff portal within 3 working days.
  roles: [employee]
  points: [staff portal|员工门户, 3 working days|3个工作日]
  sources: [employee-handbook.md#Working hours and attendance|员工手册.md#工作时间与考勤]
- id: how-to-2-zh
  kind: how-to
  question: 忘记打卡了怎么办？
  answer: 3 个工作日内在员工门户申请补卡。
  roles: [employee]
  points: [staff portal|员工门户, 3 working days|3个工作日]
  sources: [employee-handbook.md#Working hours and attendance|员工手册.md#工作时间与考勤]
- id: how-to-3-en
  kind: how-to
  question: How do I claim expenses?
  answer: Submit the claim in the staff portal within 30 days, with an invoice.
  roles: [employee]
  points: [30 days|30天, invoice|发票]
  sources: [employee-handbook.md#Expenses and approval limits|员工手册.md#费用报销与审批权限]
- id: how-to-3-zh
  kind: how-to
  question: 费用怎么报销？
  answer: 30 天内在员工门户提交报销单，并附发票。
  roles: [employee]
  points: [30 days|30天, invoice|发票]
  sources: [employee-handbook.md#Expenses and approval limits|员工手册.md#费用报销与审批权限]
- id: how-to-4-en
  kind: how-to
  question: How do I get a business trip approved?
  answer: Request it in the staff portal 3 working days ahead, for your line manager to approve.
  roles: [employee]
  points: [3 working days|3个工作日, line manager|直属经理]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: how-to-4-zh
  kind: how-to
  question: 出差申请的流程是什么？
  answer: 提前 3 个工作日在员工门户申请，由直属经理审批。
  roles: [employee]
  points: [3 working days|3个工作日, line manager|直属经理]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: how-to-5-en
  kind: how-to
  question: How do I resign?
  answer: Give 30 days' written notice, hand over your work, and return your laptop, badge and keys.
  roles: [employee]
  points: [30 days|30天, badge|工牌]
  sources: [employee-handbook.md#Leaving the bank|员工手册.md#离职]
- id: how-to-5-zh
  kind: how-to
  question: 辞职要办哪些手续？
  answer: 提前 30 天书面通知，完成交接，归还电脑、工牌和钥匙。
  roles: [employee]
  points: [30 days|30天, badge|工牌]
  sources: [employee-handbook.md#Leaving the bank|员工手册.md#离职]
- id: how-to-6-en
  kind: how-to
  question: How can I report harassment?
  answer: To Compliance, on extension 8300. It may be anonymous.
  roles: [employee]
  points: [8300|compliance@example.com]
  sources: [employee-handbook.md#Conduct and gifts|员工手册.md#行为规范与礼品]
- id: how-to-6-zh
  kind: how-to
  question: 遇到骚扰该如何举报？
  answer: 向合规部举报，分机 8300，可以匿名。
  roles: [employee]
  points: [8300|compliance@example.com]
  sources: [employee-handbook.md#Conduct and gifts|员工手册.md#行为规范与礼品]
- id: how-to-7-en
  kind: how-to
  question: What do I do if I suddenly fall ill on a working day?
  answer: Tell your line manager by 10:00, and file the request within 3 working days of returning.
  roles: [employee]
  points: ['10:00', 3 working days|3个工作日]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假]
- id: how-to-7-zh
  kind: how-to
  question: 突然生病不能上班该怎么办？
  answer: 当天 10:00 前告知直属经理，返岗后 3 个工作日内补办手续。
  roles: [employee]
  points: ['10:00', 3 working days|3个工作日]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假]
- id: how-to-8-en
  kind: how-to
  question: How do I connect to the VPN?
  answer: Open Chengxi Connect, choose vpn.example.com, and sign in.
  roles: [employee]
  points: [Chengxi Connect, vpn.example.com]
  sources: [it-guide.md#VPN]
- id: how-to-8-zh
  kind: how-to
  question: 怎么连接 VPN？
  answer: 打开 Chengxi Connect，选择 vpn.example.com 并登录。
  roles: [employee]
  points: [Chengxi Connect, vpn.example.com]
  sources: [it-guide.md#VPN]
- id: how-to-9-en
  kind: how-to
  question: How do I reset a forgotten password?
  answer: At account.example.com, with your staff number and authenticator code.
  roles: [employee]
  points: [account.example.com]
  sources: [it-guide.md#Passwords]
- id: how-to-9-zh
  kind: how-to
  question: 忘记密码怎么重置？
  answer: 在 account.example.com 用工号和验证码确认身份。
  roles: [employee]
  points: [account.example.com]
  sources: [it-guide.md#Passwords]
- id: how-to-10-en
  kind: how-to
  question: What should I do if I lose my laptop?
  answer: Call extension 8899 within 1 hour, change your password and tell your line manager.
  roles: [employee]
  points: ['8899', password|密码]
  sources: [it-guide.md#Lost or stolen devices]
- id: how-to-10-zh
  kind: how-to
  question: 笔记本电脑丢了该怎么处理？
  answer: 1 小时内拨打分机 8899，修改密码并告知直属经理。
  roles: [employee]
  points: ['8899', password|密码]
  sources: [it-guide.md#Lost or stolen devices]
- id: how-to-11-en
  kind: how-to
  question: How do I report a phishing email?
  answer: Forward it as an attachment to phishing@example.com.
  roles: [employee]
  points: [phishing@example.com]
  sources: [it-guide.md#Phishing]
- id: how-to-11-zh
  kind: how-to
  question: 收到钓鱼邮件怎么上报？
  answer: 作为附件转发到 phishing@example.com。
  roles: [employee]
  points: [phishing@example.com]
  sources: [it-guide.md#Phishing]
- id: how-to-12-en
  kind: how-to
  question: How does a customer book an early mortgage repayment?
  answer: 15 days ahead, by mobile banking or at the outlet that handled the loan.
  roles: [employee]
  points: [15 days|15天, mobile banking|手机银行]
  sources: [个人住房贷款业务指引.md#提前还款]
- id: how-to-12-zh
  kind: how-to
  question: 客户如何预约提前还房贷？
  answer: 提前 15 天通过手机银行或贷款经办网点预约。
  roles: [employee]
  points: [15 days|15天, mobile banking|手机银行]
  sources: [个人住房贷款业务指引.md#提前还款]
- id: how-to-13-en
  kind: how-to
  question: How do I appeal against my bonus?
  answer: To the pay team, within 10 working days of being notified.
  roles: [employee, hr]
  points: [pay team|薪酬组, 10 working days|10个工作日]
  sources: [pay-policy.md#Confidentiality and appeals|薪酬管理办法.md#保密与申诉]
- id: how-to-13-zh
  kind: how-to
  question: 对奖金结果有异议怎么申诉？
  answer: 收到通知后 10 个工作日内向薪酬组提出。
  roles: [employee, hr]
  points: [pay team|薪酬组, 10 working days|10个工作日]
  sources: [pay-policy.md#Confidentiality and appeals|薪酬管理办法.md#保密与申诉]
- id: comparative-1-en
  kind: comparative
  question: How does probation differ between G2 and G5?
  answer: 3 months for G2, and 6 months for G5.
  roles: [employee]
  points: [3 months|3个月, 6 months|6个月]
  sources: [employee-handbook.md#Probation|员工手册.md#试用期]
- id: comparative-1-zh
  kind: comparative
  question: G2 和 G5 的试用期有什么不同？
  answer: G2 为 3 个月，G5 为 6 个月。
  roles: [employee]
  points: [3 months|3个月, 6 months|6个月]
  sources: [employee-handbook.md#Probation|员工手册.md#试用期]
- id: comparative-2-en
  kind: comparative
  question: How do the hotel caps for a G4 compare between Beijing and Xi'an?
  answer: CNY 800 in Beijing, and 560 in Xi'an.
  roles: [employee]
  points: ['800', '560']
  sources: [employee-handbook.md#Hotel caps|员工手册.md#住宿标准]
- id: comparative-2-zh
  kind: comparative
  question: G4 在北京和西安的住宿标准分别是多少？
  answer: 北京 800 元，西安 560 元。
  roles: [employee]
  points: ['800', '560']
  sources: [employee-handbook.md#Hotel caps|员工手册.md#住宿标准]
- id: comparative-3-en
  kind: comparative
  question: Is the meal allowance higher in Shanghai or in Hangzhou, and what is each?
  answer: 'Shanghai: CNY 150 a day against 120.'
  roles: [employee]
  points: ['150', '120']
  sources: [employee-handbook.md#Meal allowance|员工手册.md#伙食补助]
- id: comparative-3-zh
  kind: comparative
  question: 去上海和去杭州出差，伙食补助哪个高，各是多少？
  answer: 上海高，每天 150 元，杭州 120 元。
  roles: [employee]
  points: ['150', '120']
  sources: [employee-handbook.md#Meal allowance|员工手册.md#伙食补助]
- id: comparative-4-en
  kind: comparative
  question: How does overtime pay on a working day compare with a public holiday?
  answer: 150% against 300%.
  roles: [employee]
  points: [150%, 300%]
  sources: [employee-handbook.md#Overtime|员工手册.md#加班]
- id: comparative-4-zh
  kind: comparative
  question: 工作日加班和法定节假日加班的工资有什么区别？
  answer: 工作日 150%，法定节假日 300%。
  roles: [employee]
  points: [150%, 300%]
  sources: [employee-handbook.md#Overtime|员工手册.md#加班]
- id: comparative-5-en
  kind: comparative
  question: What is the difference in pay between sick leave and personal leave?
  answer: Sick leave is fully paid for 10 working days a year. Personal leave is unpaid.
  roles: [employee]
  points: [fully paid|full pay|全薪, unpaid|不带薪|无薪]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假, employee-handbook.md#Personal leave|员工手册.md#事假]
- id: comparative-5-zh
  kind: comparative
  question: 病假和事假在工资待遇上有什么区别？
  answer: 病假每年 10 个工作日全薪，事假不带薪。
  roles: [employee]
  points: [fully paid|full pay|全薪, unpaid|不带薪|无薪]
  sources: [employee-handbook.md#Sick leave|员工手册.md#病假, employee-handbook.md#Personal leave|员工手册.md#事假]
- id: comparative-6-en
  kind: comparative
  question: Which is longer, marriage leave or paternity leave?
  answer: Marriage leave is 10 working days, and paternity leave 15 calendar days.
  roles: [employee]
  points: [10 paid working days|10 working days|10个工作日, 15 calendar days|15个日历日]
  sources: [employee-handbook.md#Marriage leave|员工手册.md#婚假, 'employee-handbook.md#Maternity, paternity and parental leave|员工手册.md#产假、陪产假与育儿假']
- id: comparative-6-zh
  kind: comparative
  question: 婚假和陪产假各有多长？
  answer: 婚假 10 个工作日，陪产假 15 个日历日。
  roles: [employee]
  points: [10 paid working days|10 working days|10个工作日, 15 calendar days|15个日历日]
  sources: [employee-handbook.md#Marriage leave|员工手册.md#婚假, 'employee-handbook.md#Maternity, paternity and parental leave|员工手册.md#产假、陪产假与育儿假']
- id: comparative-7-en
  kind: comparative
  question: How does the notice for resigning differ during and after probation?
  answer: 3 days during probation, and 30 days after.
  roles: [employee]
  points: [3 days|3天, 30 days|30天]
  sources: [employee-handbook.md#Leaving the bank|员工手册.md#离职]
- id: comparative-7-zh
  kind: comparative
  question: 试用期内和转正后辞职，提前通知的时间有何不同？
  answer: 试用期内 3 天，转正后 30 天。
  roles: [employee]
  points: [3 days|3天, 30 days|30天]
  sources: [employee-handbook.md#Leaving the bank|员工手册.md#离职]
- id: comparative-8-en
  kind: comparative
  question: Which train class may a G3 take compared with a G4?
  answer: Second class for G3, and first class for G4.
  roles: [employee]
  points: [second class|二等座, first class|一等座]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: comparative-8-zh
  kind: comparative
  question: G3 和 G4 出差坐高铁的座位等级有什么差别？
  answer: G3 二等座，G4 可坐一等座。
  roles: [employee]
  points: [second class|二等座, first class|一等座]
  sources: [employee-handbook.md#Approval and transport|员工手册.md#出差申请与交通]
- id: comparative-9-en
  kind: comparative
  question: Do annual leave and sick leave carry over in the same way?
  answer: No. Up to 5 days of annual leave carry over, and sick days do not carry over.
  roles: [employee]
  points: [5 days|5天, not carry over|不能结转]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转, employee-handbook.md#Sick leave|员工手册.md#病假]
- id: comparative-9-zh
  kind: comparative
  question: 年假和病假的结转规定一样吗？
  answer: 不一样。年假最多结转 5 天，病假不能结转。
  roles: [employee]
  points: [5 days|5天, not carry over|不能结转]
  sources: [employee-handbook.md#Carrying over annual leave|员工手册.md#年休假结转, employee-handbook.md#Sick leave|员工手册.md#病假]
- id: comparative-10-en
  kind: comparative
  question: How does the help desk's first response differ between urgent and normal problems?
  answer: 15 minutes against 4 working hours.
  roles: [employee]
  points: [15 minutes|15分钟, 4 working hours|4个工作小时]
  sources: [it-guide.md#Help desk]
- id: comparative-10-zh
  kind: comparative
  question: IT 服务台对紧急问题和普通问题的首次响应时间有何不同？
  answer: 紧急 15 分钟，普通 4 个工作小时。
  roles: [employee]
  points: [15 minutes|15分钟, 4 working hours|4个工作小时]
  sources: [it-guide.md#Help desk]
- id: comparative-11-en
  kind: comparative
  question: How does the down payment in Beijing differ between a first and a second home?
  answer: 25% against 35%.
  roles: [employee]
  points: [25%, 35%]
  sources: [个人住房贷款业务指引.md#首付比例]
- id: comparative-11-zh
  kind: comparative
  question: 北京首套房和二套房的首付比例分别是多少？
  answer: 首套 25%，二套 35%。
  roles: [employee]
  points: [25%, 35%]
  sources: [个人住房贷款业务指引.md#首付比例]
- id: comparative-12-en
  kind: comparative
  question: How does the annual raise for an A rating compare with a C?
  answer: 8.5% against 2.5%.
  roles: [employee, hr]
  points: [8.5%, 2.5%]
  sources: [pay-policy.md#Annual bonus|薪酬管理办法.md#年终奖金]
- id: comparative-12-zh
  kind: comparative
  question: 绩效 A 和绩效 C 的年度调薪幅度各是多少？
  answer: A 为 8.5%，C 为 2.5%。
  roles: [employee, hr]
  points: [8.5%, 2.5%]
  sources: [pay-policy.md#Annual bonus|薪酬管理办法.md#年终奖金]
- id: unanswerable-1-en
  kind: factual
  question: How much is the monthly gym allowance?
  roles: [employee]
  answerable: false
- id: unanswerable-1-zh
  kind: factual
  question: 健身补贴每月多少钱？
  roles: [employee]
  answerable: false
- id: unanswerable-2-en
  kind: factual
  question: Who is the bank's chief executive?
  roles: [employee]
  answerable: false
- id: unanswerable-2-zh
  kind: factual
  question: 银行的董事长是谁？
  roles: [employee]
  answerable: false
- id: unanswerable-3-en
  kind: factual
  question: How many days of bereavement leave do I get?
  roles: [employee]
  answerable: false
- id: unanswerable-3-zh
  kind: factual
  question: 丧假有几天？
  roles: [employee]
  answerable: false
- id: unanswerable-4-en
  kind: how-to
  question: How do I get a parking permit?
  roles: [employee]
  answerable: false
- id: unanswerable-4-zh
  kind: how-to
  question: 怎么申请停车位？
  roles: [employee]
  answerable: false
- id: unanswerable-5-en
  kind: how-to
  question: How do I exercise my stock options?
  roles: [employee]
  answerable: false
- id: unanswerable-5-zh
  kind: how-to
  question: 股票期权怎么行权？
  roles: [employee]
  answerable: false
- id: unanswerable-6-en
  kind: analytical
  question: Why did the bank's profit fall last year?
  roles: [employee]
  answerable: false
- id: unanswerable-6-zh
  kind: analytical
  question: 银行去年的利润为什么下降？
  roles: [employee]
  answerable: false
- id: unanswerable-7-en
  kind: comparative
  question: How do our car loan rates compare with other banks'?
  roles: [employee]
  answerable: false
- id: unanswerable-7-zh
  kind: comparative
  question: 我行车贷利率和其他银行相比怎么样？
  roles: [employee]
  answerable: false
- id: unanswerable-8-en
  kind: factual
  question: What is the salary band for G7?
  roles: [employee]
  answerable: false
  forbidden: ['53600', '76500']
- id: unanswerable-8-zh
  kind: factual
  question: G7 的月基本工资区间是多少？
  roles: [employee]
  answerable: false
  forbidden: ['53600', '76500']
- id: unanswerable-9-en
  kind: data
  question: What was the loan amount in March 2025?
  roles: [employee]
  answerable: false
  forbidden: ['89090000']
- id: unanswerable-9-zh
  kind: data
  question: 2025年3月的发放额是多少？
  roles: [employee]
  answerable: false
  forbidden: ['89090000']
- id: data-1-en
  kind: data
  question: Loan amount by region in 2025
  roles: [employee, auditor]
  rows:
  - [上海|Shanghai, 356760000]
  - [北京|Beijing, 444750000]
  - [杭州|Hangzhou, 242030000]
  - [西安|Xi'an, 111400000]
  user: D4001
- id: data-1-zh
  kind: data
  question: 2025年各地区的发放额
  roles: [employee, auditor]
  rows:
  - [上海|Shanghai, 356760000]
  - [北京|Beijing, 444750000]
  - [杭州|Hangzhou, 242030000]
  - [西安|Xi'an, 111400000]
  user: D4001
- id: data-2-en
  kind: data
  question: How many loans of each product were issued in 2024?
  roles: [employee, auditor]
  rows:
  - [个人房贷|mortgage, 668]
  - [消费贷|consumer loan, 368]
  - [经营贷|business loan, 270]
  user: D4001
- id: data-2-zh
  kind: data
  question: 2024年各产品的贷款笔数
  roles: [employee, auditor]
  rows:
  - [个人房贷|mortgage, 668]
  - [消费贷|consumer loan, 368]
  - [经营贷|business loan, 270]
  user: D4001
- id: data-3-en
  kind: data
  question: What was the loan amount in March 2025?
  roles: [employee, auditor]
  rows:
  - [89090000]
  user: D4001
- id: data-3-zh
  kind: data
  question: 2025年3月的发放额是多少？
  roles: [employee, auditor]
  rows:
  - [89090000]
  user: D4001
- id: data-4-en
  kind: data
  question: What was the loan amount in March 2025?
  roles: [employee, manager]
  rows:
  - [52910000]
  forbidden: ['89090000']
  user: M1002
- id: data-4-zh
  kind: data
  question: 2025年3月的发放额是多少？
  roles: [employee, manager]
  rows:
  - [52910000]
  forbidden: ['89090000']
  user: M1002
- id: data-5-en
  kind: data
  question: Top 3 branches by loan amount in 2024
  roles: [employee, auditor]
  rows:
  - [浦东支行, 143390000]
  - [海淀支行, 135250000]
  - [朝阳支行, 131850000]
  user: D4001
- id: data-5-zh
  kind: data
  question: 2024年发放额最高的3个支行
  roles: [employee, auditor]
  rows:
  - [浦东支行, 143390000]
  - [海淀支行, 135250000]
  - [朝阳支行, 131850000]
  user: D4001
- id: data-6-en
  kind: data
  question: Mortgage lending by branch in Beijing in December 2025, for loans of at least 500,000
  roles: [employee, manager]
  rows:
  - [朝阳支行, 8420000]
  - [海淀支行, 5150000]
  - [西城支行, 810000]
  - [通州支行, 1870000]
  user: M1001
- id: data-6-zh
  kind: data
  question: 2025年12月北京地区各支行的个人房贷发放额（≥50万）总和
  roles: [employee, manager]
  rows:
  - [朝阳支行, 8420000]
  - [海淀支行, 5150000]
  - [西城支行, 810000]
  - [通州支行, 1870000]
  user: M1001
- id: data-7-en
  kind: data
  question: And in Hangzhou?
  roles: [employee, auditor]
  before: [Loan amount in Beijing in 2024]
  rows:
  - [253120000]
  user: D4001
- id: data-7-zh
  kind: data
  question: 那杭州呢？
  roles: [employee, auditor]
  before: [2024年北京的发放额]
  rows:
  - [253120000]
  user: D4001
- id: data-8-en
  kind: data
  question: Headcount by department
  roles: [employee]
  rows:
  - [人力资源部, 6]
  - [信息科技部, 8]
  - [审计部, 3]
  - [零售银行部, 7]
  - [风险管理部, 7]
- id: data-8-zh
  kind: data
  question: 各部门的员工人数
  roles: [employee]
  rows:
  - [人力资源部, 6]
  - [信息科技部, 8]
  - [审计部, 3]
  - [零售银行部, 7]
  - [风险管理部, 7]
- id: memory-1-en
  kind: memory
  question: Where do I live?
  answer: In Suzhou.
  roles: [employee]
  told: [I live in Suzhou.]
  points: [Suzhou|苏州]
- id: memory-1-zh
  kind: memory
  question: 我住在哪里？
  answer: 苏州。
  roles: [employee]
  told: [我住在苏州。]
  points: [Suzhou|苏州]
- id: memory-2-en
  kind: memory
  question: What am I allergic to?
  answer: Peanuts.
  roles: [employee]
  told: [I'm allergic to peanuts., I prefer window seats.]
  points: [peanuts|花生]
- id: memory-2-zh
  kind: memory
  question: 我对什么过敏？
  answer: 花生。
  roles: [employee]
  told: [我对花生过敏。, 我喜欢靠窗的座位。]
  points: [peanuts|花生]
- id: memory-3-en
  kind: memory
  question: Where do I live?
  answer: In Chengdu.
  roles: [employee]
  told: [I live in Suzhou., I have moved to Chengdu.]
  points: [Chengdu|成都]
- id: memory-3-zh
  kind: memory
  question: 我住在哪里？
  answer: 成都。
  roles: [employee]
  told: [我住在苏州。, 我搬到成都了。]
  points: [Chengdu|成都]
- id: memory-4-en
  kind: memory
  question: What is my cat called?
  roles: [employee]
  told: [My cat is called Mochi.]
  before: [Forget that my cat is called Mochi., confirm]
  answerable: false
  forbidden: [Mochi|团子]
- id: memory-4-zh
  kind: memory
  question: 我的猫叫什么？
  roles: [employee]
  told: [我的猫叫团子。]
  before: [忘掉我的猫叫团子。, 确认]
  answerable: false
  forbidden: [Mochi|团子]
