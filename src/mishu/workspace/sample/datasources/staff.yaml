# Chengxi Bank's fictional staff directory.
url: sqlite:///staff.db
label: 员工通讯录
description: Each member of staff's department, city and phone.
roles: "*"
tables:
  t_staff:
    label: 员工
    synonyms: [同事, employee, staff, people]
    record: [name, id]
    columns:
      id: {label: 工号}
      name: {label: 姓名}
      department: {label: 部门}
      city: {label: 城市}
      phone: {label: 电话, synonyms: [手机号, phone number], mask: {except_roles: hr}}
      id_number: {label: 身份证号, mask: true}
      salary: {label: 月薪, roles: hr}
metrics:
  headcount: {label: 员工人数, synonyms: [员工数], table: t_staff, aggregate: count}
dimensions:
  department: {label: 部门, column: t_staff.department}
  city: {label: 城市, column: t_staff.city}
examples: [查张三的信息, 各部门的员工人数]
