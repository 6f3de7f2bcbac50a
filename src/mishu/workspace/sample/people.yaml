# Chengxi Bank (澄溪银行), its rules and these people are fictional sample data.
A9956:
  roles: [employee]
  attributes: {name: 林晓禾, department: 零售银行部, branch: 杭州}
M1001:
  roles: [employee, manager]
  attributes: {name: 周砚川, department: 零售银行部, branch: 杭州}
M1002:
  roles: [employee, manager]
  attributes: {name: 许知岚, department: 风险管理部, branch: 上海}
H2001:
  roles: [employee, hr, hr-editor]
  attributes: {name: 沈若桐, department: 人力资源部, branch: 北京}
D4001:
  roles: [employee, auditor]
  attributes: {name: 顾南乔, department: 审计部, branch: 北京}
admin:
  roles: [admin]
  attributes: {name: 陆景行, department: 信息科技部, branch: 西安}
