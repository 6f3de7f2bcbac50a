"""The words that name a table's columns and a form's fields, in Chinese and English."""

import re

# 岗位 | 司机 over 补贴 | 300 has the shape of 城市 | 上限 over 杭州 | 450. Only the words tell them apart.
_FIELD_NAME = re.compile(
    r"(?:姓名|名称|部门|[岗职单]位|职[级务]|性别|年龄|[编工账型]号|电话|手机|邮箱|地[址点]|日期|时间|期限|金额"
    r"|[补津]贴|[上下]限"
    r"|标准|[数天人次]数|数量|价格|单价|工资|费用?|[责请批系办]人|类[型别]|状态|版本|说明|备注|内容|事由|值|率"
    r"|\b(?:name|title|department|role|position|age|id|phone|e-?mail|address|location|date|time|amount|allowance|limit"
    r"|cap|price|cost|salary|rate|days|owner|manager|type|status|version|description|notes?|value))"
    r" ?(?:[(（].{1,10}[)）])?[:：]?$",
    re.IGNORECASE,
)
# These also end ordinary values, as in "Head office", so they count only alone and only as labels.
_LABEL = re.compile(
    r"(?:公司|项目|客户|供应商|籍贯|民族|学历|专业|毕业院校|住址|城市|[甲乙]方|政治面貌|出生年月|开户行|.{0,4}(?:原因|用途|预算|号码?|方式|意见)"
    r"|applicant|employee|office|team|company|supplier|vendor|customer|client|project|reason|purpose|total|approver"
    r"|currency|grade|city|country|contact|budget|period|tel|mobile|gender|nationality|signature|reference|bank|account"
    r"|branch|site|destination|cost cent(?:re|er)|\w+ (?:number|no\.?|code|by))[:：]?",
    re.IGNORECASE,
)
# Words that may stand anywhere in a column's name. Too common to prove a header, they only keep one from being doubted.
_COLUMN_WORD = re.compile(
    r"[名项类别级型目题求件式法程骤围象容义称]$|^[是何如适所]|[区域市省国]别?$(?<!..[区市省])|情[况形]|场景|角色|权限|职责|措施|建议"
    r"|原因|结果|用途|系统|产品|服务|渠道|材料|规[定则]|指标|字段|参数|功能|术语|[中英]文|答|阶段|环节|风险|来源|[前后]$|_"
    r"|\b(?:item|categor|class|level|tier|kind|topic|subject|question|answer|term|meaning|definition|detail|comment"
    r"|remark|example|step|stage|phase|task|action|activit|event|issue|problem|cause|solution|result|risk|impact|rule"
    r"|polic|require|condition|option|setting|parameter|field|key|feature|function|product|service|system|tool|plan"
    r"|benefit|document|form|link|region|area|countr|language|group|dept|unit|person|staff|user|member|responsib|approv"
    r"|priorit|frequenc|method|channel|source|scope|code|day|month|year|column|head|old|before|after|english|wh[aeoy]|how)",
    re.IGNORECASE,
)


def is_field_name(cell: str) -> bool:
    return len(cell) < 40 and bool(_FIELD_NAME.search(cell))


def is_name(cell: str) -> bool:
    """Whether a cell names a field or is a form's label."""
    return is_field_name(cell) or bool(_LABEL.fullmatch(cell))


def may_be_name(cell: str) -> bool:
    return is_name(cell) or bool(_COLUMN_WORD.search(cell))
