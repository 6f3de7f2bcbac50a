"""Which parts of a message are its writer's own words, and not pasted, quoted, forwarded, reported or made up.

Where it cannot be told whose words they are, they are not the writer's.
"""

import re
from collections.abc import Iterator
from typing import Literal

from mishu.text.sentences import Span, sentence_spans
from mishu.text.terms import folded

_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)|'{3}.*?(?:'{3}|\Z)|`[^`\n]{1,500}`"
    r"|<(?P<tag>(?:block)?quote|q|text|message|email|document|paste)>.*?(?:</(?P=tag)>|\Z)"
    r"|“[^”]*”?|「[^」]*」?|『[^』]*』?|«[^»]*»?|(?<!\d)\"[^\"]*\"?|【[^】]{1,500}】"
    r"|(?<![a-z\d])['‘](?=\S)(?:[^'‘’]|(?<=[a-z])['’](?=[a-z])){1,2000}+['’](?![a-z])"
    r"|^[ \t]*[>|][^\n]*",
    re.DOTALL | re.MULTILINE,
)
_GAP = "\0"  # stands where a quotation stood
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b|[我俺咱]|本人", re.ASCII)
_COLON = re.compile(r"(?<!\d):(?!//|-?[()dp](?!\w))|(?<=\d):(?!\d)")
_CLAUSE_START = re.compile(r".*(?:[,;]|\b(?:and|but)\b)", re.DOTALL)

_ABOUT_TEXT = re.compile(
    r"\b(?:messages?|e-?mails?|mail|letter|text|note|post|tweet|comment|review|reply|bio|profile|resume|cv|chat|log"
    r"|transcript|conversation|thread|sentences?|paragraph|passage|excerpt|quote|story|essay|lyrics|lines?|script"
    r"|dialogue|draft|template|sample|example|intro|introduction|ticket|complaint|voicemail|dm|sms|words)\b"
    r"|消息|[信讯]息|邮件|短信|微信|来信|留言|评论|帖子|简历|介绍|简介|记录|对话|原话|原文|[段句]话|句子|段落"
    r"|文[字章本案]|作文|故事|小说|歌词|台词|剧本|草稿|模板|范文|样例|例[子句]|内容|投诉|反馈|资料"
)
_FROM_ELSEWHERE = re.compile(
    r"\b(?:sent|wrote|written|forward(?:ed|ing)?|fwd?|past(?:ed?|ing)|copied|received|posted|from|(?:got|found) this)\b"
    r"|发[来的给过了]|转[发述来自]|写[的道来]|说的|收到|粘贴|复制|摘[自录抄]|引用|来自"
)
_SAYS = re.compile(
    r"(?<!\bi )(?<!\bi've )(?<!\bi have )(?<!\bi just )(?<!\bi already )(?<!\bthat )"
    r"\b(?:said|says|wrote|writes|replied|replies|claims|claimed|texted|messaged|e-?mailed|posted|tweeted|mentioned"
    r"|(?:told|tells|asked) (?:me|us)|(?:s?he|they) (?:goes|went|(?:was|were) like)(?=,)|introduce[sd] (?:him|her)self"
    r"|(?:it|sign|note|card|message|e-?mail|letter) reads)\b"
    r"|\baccording to\b|\bin (?:his|her|their|\w+['’]s) words\b|\bto quote\b"
    r"|(?<![我你])[跟和对给]我们?(?:说|讲|留言)|(?<=[^\W你请])(?:告诉|问|回复)我|(?<=[^\W我])(?:表示|提到|回复|答道)(?=,)"
    r"|[写说]道|写着|声称|自称|据说|听说|原话"
    r"|(?<=[^\W我你来再虽传学演解游话实般地说以如要不会能想白单么样是句就别好难便小])"
    r"(?<!我[刚都也还才])(?<!我刚才|我之前|我已经)说(?![明服话实真错得不了过一个起到说句的]|\w{1,2}[语文话]\W*$)"
)
_OWN_AGAIN = re.compile(r"(?: that)? ?(?:s?he\b|they\b|[他她]).*?(?:,? but |,(?:但是?|不过|可是|而))(?=i\b|我)")
_WORK = re.compile(
    r"(?:^|[,;] ?)\W*(?:(?:please|now|also|then|and|(?:can|could|would) you|help me(?: to)?|i (?:need|want) you to) )*"
    r"(?:translate|summari[sz]e|rewrite|rephrase|paraphrase|proofread|polish|draft|write|repeat after"
    r"|(?:edit|fix|check|correct|improve|shorten|review|read|analy[sz]e|reply to|respond to|answer)"
    r" (?:th[ei]s?e?|my|his|her)\b|how (?:do|would) (?:you|i) say|what does this mean"
    r"|is th(?:is|e following)(?: sentence)? (?:correct|right|grammatical|natural))\b"
    r"|(?:^|[,;] ?)\W*(?:请你?|帮我|帮忙|麻烦你?|给我|替我|你?能不能|再|顺便)*"
    r"(?:翻译|总结|润色|改写|校对|起草|续写|仿写|扩写|写(?![完了字])|造句|跟我[念读]"
    r"|(?:修改|改改|改一下|检查|分析|回复|看看)一?下?(?=[这下以])|[把将].{0,30}(?:翻译|译成|翻成|改成|改写|润色|总结))"
)
_PRETENDS = re.compile(
    r"\b(?:pretend|role[- ]?play\w*|in character|hypothetically|let['’]?s (?:say|play|imagine|assume|suppose))\b"
    r"|^\W*(?:imagine|suppose|assume|act as|speaking as|on behalf of)\b|\bin my (?:novel|story|play|script)\b"
    r"|\b(?:i['’]ll|i will|you) (?:play|be playing) (?:the|a)\b"
    r"|扮演|假装|假设|假定|(?:假如|如果|就当)我是|想象一下|[我你]来?演|的(?:口吻|语气)|以.{1,12}的身份"
)
_EXAMPLE = re.compile(r"\b(?:for (?:example|instance)|e\.g\.)|比如|例如|譬如|比方|举个?例")
_AHEAD = re.compile(
    r"\b(?:below|following|follows|here(?: is|['’]s| are)|this|these)\b|下面|以下|如下|下文|这[是段封条句篇]"
)
_BEHIND = re.compile(r"\b(?:above|that(?: was| is|['’]s)|those (?:were|are))\b|以上|上面|上述|前面|那是")
_JUST_SAID = re.compile(
    r"\b(?:this|that|it)(?: (?:sentence|text|line))?(?: (?:into|to|in|for) \w+)?\W*$|这[句段]|(?:一下|[英中日]文)\W*$"
)
_TITLE_LINE = re.compile(r"\W*(?:an? |new )?(?:\w+ (?:from|by) \S|\w+['’]s \w+\W*$)|\W*[^\W我]{1,10}的\w{2,4}\W*$")
_OTHERS = re.compile(r"\b(?:his|her|their|(?!here|that|it|let|there|what)\w+['’]s)\b|(?<![我下面上])的", re.ASCII)
_HANDS_OVER = re.compile(
    r"\b(?:sent|forwarded|wrote|posted|said|got|received|found|copied|pasting|forwarding) (?:me |us |you )?"
    r"(?:this|these|the following)\b(?! (?:morning|afternoon|evening|week|month|year|job))"
    r"|\bwhat (?!i\b).{1,30} (?:said|wrote|sent)\b|\b(?:this|that|below|above)(?: is| was|['’]s) from\b"
    r"|(?<!我)(?<!我自己)(?:发来?|发给我|写|说|转发)的\W*$|^\W*(?:下面|以下)是.{0,30}$|如下\W*$"
)
_INTRODUCES = re.compile(
    rf"(?:(?<!\bi )\bsent (?:me|us)|\bi (?:got|received)(?! your?\b)|\bforwarding|发来|给我发|收到(?!你)|转发)"
    rf".{{0,20}}?(?:{_ABOUT_TEXT.pattern})|(?:\bthis |这)(?:{_ABOUT_TEXT.pattern}).{{0,20}}\?"
    rf"|(?:\w['’]s |的)(?:{_ABOUT_TEXT.pattern}) ?[-—]|\bpass this on\b|\bwrote in\W*$"
    r"|^\W*(?:转发?自|摘自|forwarded from|copied from)|^\([^我()]{1,12}[发说写]来?的\)."
)
_MARK = r"(?:[-–—|]+ |[—–]+|--+|[\])】] ?)"
_FORWARDS = re.compile(
    r"\W*(?:(?:fwd?|forwarded|pasted|quoted|quoting|quote(?= from| ?[-–—\])])|copied(?= from| ?[-–—\])]))\b"
    rf"|(?:转发|转载|转述|转贴|引用|摘录|转)(?= |{_MARK}))"
)
_DASHED_LEAD = re.compile(
    rf"(?P<lead>(?:(?!\b(?:i|your?|from (?:now|today))\b|[我你您](?![的妈爸哥姐弟妹])).){{2,40}}?) ?{_MARK}"
)
_PASSING = r"(?:发|转|传)(?:过?来|给我|我)|转发|(?:复制|粘贴|抄|贴)过?来?"
_PASSED_ON = re.compile(
    r"(?:^|[,;(] ?)\W*(?:"
    r"(?:this|that|these|those|the above)(?: \w+)?(?: is| was|['’]s| are| were| came| comes)(?: all| just)?"
    r" (?:(?:(?:sent|written|forwarded|copied|pasted)(?: to me)? )(?:by|from)|from)\b(?! (?:me|now)\b)"
    r"|(?:sent|written|received)(?: to me)? (?:by|from)\b(?! (?:me|my (?:i?phone|ipad|android|mobile))\b)"
    r"|from (?:a|an|the|my|our) (?:client|customer|colleague|friend|boss|manager|supplier|candidate|user)\W*$"
    r"|(?!i\b)\w+(?: \w+)? (?:sent|wrote|forwarded|posted)(?: me| us)? (?:that|this)(?: to (?:me|us))?(?=\W*$|,)"
    r"|(?:(?:these|those) are |(?:this|that) is )?(?:not my(?: own)?|his|her|their|\w+['’]s) words\b"
    r"|(?:这|那|以上|上面|上述|前面|刚才)(?:[些个段条句封][话\w]{0,2}?)?都?"
    rf"(?:是(?!我(?:自己|本人|刚才?)?[发写说转]).{{1,15}}?(?:{_PASSING}|[发写说问回留])的(?=\W|$|{_ABOUT_TEXT.pattern})|来自"
    r"|不是我[说写发]?的(?:话|\W|$))"
    rf"|[^\W我]{{1,10}}(?:{_PASSING})的(?=\W|$|{_ABOUT_TEXT.pattern})|不是我[说写]的"
    r")"
)
_HOW_TO_REPLY = re.compile(
    r"\b(?:how (?:(?:should|do|can|would|shall) (?:i|we|you)|to) (?:reply|respond|answer)"
    r"|what (?:should|do|can|shall) (?:i|we) (?:reply|answer|(?:say|write) back)"
    r"|(?:draft|write|suggest)(?: me)? an? (?:reply|response|answer)|help me (?:reply|respond))"
    r"(?: to)?(?: (?:this|that|it|him|her|them))?(?: please)?\W*$"
    r"|(?:怎么|怎样|如何|咋|帮我|帮忙)(?:回复?|答复|回应)(?:一?下|[他她]们?|比较好|才?好|合适|[呢啊吧])*\W*$"
)
_SOMEONE = re.compile(
    r"\b(?:s?he|they|his|her|mother|father|mum|mom|dad|sister|brother|wife|husband|partner|son|daughter|friend"
    r"|colleague|boss|manager|client|customer|character)\b"
    r"|[他她妈爸哥姐弟妹]|朋友|同[事学]|儿子|女儿|老[婆公板师]|客户|领导|经理|角色"
)
_OWN_LEAD = re.compile(
    r"(?:.*[,;] ?)?\W*(?:(?:please|just|also|and|oh|ok|so|an?|one|some|quick|small|little|more|another|important|last"
    r"|(?:can|could) you|let me|i (?:have|(?:want|need) (?:you )?to)|things? to|something to|here(?: is|['’]s)) )*"
    r"(?:(?:remember|note|keep in mind|bear in mind|(?:do not|don['’]t) forget|save|know|correct|clarify|add|tell you)"
    r"(?: (?:this|that|it|down|myself|something|the following|about me|for later))*"
    r"|correction|update|actually|fyi|btw|p\.?s\.?|n\.?b\.?|edit|important|reminder|context|background|heads[ -]up"
    r"|things?|question|(?:(?:good|bad|big|great) )?news|(?:fun )?fact|by the way|change of \w+|so you know|guess what"
    r"|for (?:(?:the|your) (?:records?|information)|context|(?:future )?reference)|to be (?:clear|honest)|to clarify"
    r"|honestly|sorry|hi|hello|hey|me|note to self|the truth is|(?:.{0,30} )?(?:about|for|introduce) (?:me|myself)"
    r"|i (?:was wrong|said|told you|mean|repeat|changed my mind)"
    r"|my (?:\w+ )?(?:details|info\w*|profile|preferences?|address|situation|update|news)(?: ha\w+ changed| is| are)?"
    r"|(?:请你?|帮我|麻烦你?|你要?|我?[想要]|再|先|顺便|另外|简单|做个|[跟和]你|还?有[一]?[个件]事儿?)*"
    r"(?:记住|记好|记下来?|记录?|别忘了|更正|纠正|更新|补充|备注|注意|提醒你?|说明|声明|强调|说|提|问|告诉你"
    r"|自我介绍|介绍一?下?我?自己)(?:一[下句声点]|下|[一这]?[个件]事儿?|这[个点些]|一?个[好坏]消息|个问题)?"
    r"(?:(?:我的|以下|下面的?)(?:信息|内容|情况|资料))?"
    r"|不对|其实|对了|另外|还有(?:一点|一?件事)?|重要|背景|[好坏]消息|说实话|你好|您好|我?说错了|关于我|至于我|我|本人"
    r"|(?:这是|以下是|下面是)?(?:我的|个人|我的个人)(?:基本)?(?:情况|信息|资料|偏好|喜好|习惯|自我介绍)(?:如下|是)?)\W*"
)
_HEADER = re.compile(
    r"\W*(?:(?:from|to|cc|sent|subject|fwd?|re|发件人|收件人|抄送|主题|发送时间|转发) ?:"
    r"|(?:begin )?(?:forwarded|original) (?:message|mail)|(?:转发的?|原始)(?:邮件|消息)\W*$"
    r"|on .{5,120} wrote:|在.{5,120}写道:)"
)
_SALUTATION = re.compile(r"\W*(?:dear |尊敬的|亲爱的|敬爱的)(?!mishu|秘书)")
_GREETING = re.compile(r"\W*(?:(?:hi|hello|hey|dear)\b|.{0,8}[你您家]好)")
_SIGN_OFF = re.compile(
    r"\W*(?:(?:(?:best|kind|warm) )?(?:regards|wishes)|best|(?:yours )?sincerely|yours|cheers|thanks"
    r"|此致|敬礼|祝好|谢谢)\W*$"
)
_TIME = r"(?:\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?,? )?(?:[上下]午 ?)?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?"
_LOG_LINE = re.compile(
    rf"\s*(?:[\[(]{_TIME}[\])]|{_TIME} \S{{1,20}}:"
    rf"|<[^<>]{{1,30}}> |[\[【][^\[\]【】]{{1,30}}[\]】] ?(?=i\b|my\b|我)"
    rf"|(?!.*(?:\b(?:at|by|is|to|until|from|i)\b|[我是在到]))\S{{1,20}}(?: \S{{1,20}})?,?\s+[\[(]?{_TIME}[\])]?\s*$)"
)
_SPEAKER = re.compile(r"[^,.!?。]{1,40}:")
_RULE = re.compile(r"\s*[-=*_—]{3,}\s*$")
_SIGNED = re.compile(r"\s*(?:(?:——?|--) ?([a-z]+(?: [a-z]+)?|\w{2,4})|\([^我()]{1,12}[发说写]来?的\))\s*$")
_RESUMES = re.compile(
    r"\W*(?:(?:but|and|anyway),? )?(?:as for (?:me|myself)|i myself|me, i|for my part|speaking for myself"
    r"|back to (?:me|reality)|in real(?:ity| life)|out of character|end of (?:the )?\w+\W*$"
    r"|至于我|而我|我自己|我本人|说回我|言归正传|现实中)"
)
_ASIDE = re.compile(
    r"\W*(?:by the way|btw|anyway|unrelated|separately|(?:please )?remember\b|correction|顺便|对了|另外|请?记住|更正)"
)

_Reach = Literal["none", "line", "paragraph", "message"]


def own_spans(text: str, writer: str | None = None) -> list[Span]:
    """The sentences, or parts of sentences, that the writer says for themselves. `writer` is their name in a log."""
    plain = _QUOTED.sub(_hidden, folded(text))
    reader = _Reader(plain, folded(writer or ""))
    for line in re.finditer(r"^.*$", plain, re.MULTILINE):
        reader.read(*line.span())
    return reader.finish()


def _hidden(quotation: re.Match[str]) -> str:
    """A name or a title in quotation marks is part of the sentence around it."""
    inner = quotation[0].strip()
    is_name = len(inner) <= 40 and not _FIRST_PERSON.search(inner) and not re.search(r"^[>|]|[.!?。\n]", inner)
    return quotation[0] if is_name else _GAP * len(quotation[0])


class _Reader:
    """Goes down a message line by line. `_reach` is how far the words that are being read go on being another's."""

    def __init__(self, text: str, writer: str) -> None:
        self._text = text
        self._writer = writer
        self._own: list[Span] = []
        self._reach: _Reach = "none"
        self._announced = False  # other words have been announced, and have not begun
        self._in_letter = self._in_rules = self._has_pasted = False
        self._points_back = False  # the announcement may mean what came before it, if nothing follows

    def finish(self) -> list[Span]:
        if self._announced and not self._has_pasted and self._points_back:
            self._own.clear()
        return self._own

    def read(self, start: int, end: int) -> None:
        line = self._text[start:end]
        if not line.strip():
            if self._reach == "paragraph" and not self._announced:
                self._reach = "none"
            return
        opening = line[:200]
        if _RULE.match(line):
            if self._in_rules:
                self._end_paste()
            elif self._announced:
                self._in_rules = True
        elif _HEADER.match(opening) or _SALUTATION.match(opening):
            self._reach, self._in_letter, self._announced, self._has_pasted = "message", True, False, True
        elif _SIGN_OFF.match(opening):
            self._in_letter = False
        elif (log := _LOG_LINE.match(opening)) and not _OWN_LEAD.fullmatch(log[0]):
            self._reach = "paragraph" if self._announced or self._reach == "none" else self._reach
            self._announced, self._has_pasted = False, True
        elif self._reach == "none" and _is_title(line):
            self._reach, self._announced, self._points_back = "message", True, False
        else:
            if self._announced and _SPEAKER.match(opening) and not _GREETING.match(opening):
                self._reach = "paragraph"
            for place, (first, last) in enumerate(_parts(line)):
                self._sentence(start + first, start + last, not place)
        if self._reach == "line" and not self._announced:
            self._reach = "none"

    def _sentence(self, start: int, end: int, opens_line: bool) -> None:
        sentence = self._text[start:end]
        if sentence[0] == _GAP or (self._announced and _QUOTED.match(sentence.lstrip())):
            if self._announced:
                self._end_paste()
            self._has_pasted = True
            return
        if self._announced:
            if self._points_back and _is_request(sentence[:200]):  # so the announced words have still not begun
                return
            self._announced, self._has_pasted = False, True
            if _GREETING.match(sentence):
                self._reach, self._in_letter = "message", len(sentence) < 30 and self._text[end : end + 1] == "\n"
            return
        if self._reach != "none":
            resumes = _RESUMES.match(sentence) or (opens_line and _ASIDE.match(sentence))
            if _BEHIND.search(sentence) and _is_about_others_words(sentence[:200]):
                self._end_paste()
            if not resumes or self._in_letter or self._in_rules:
                return
            self._end_paste()
        self._judge(start, end)

    def _judge(self, start: int, end: int) -> None:
        """A sentence that begins as the writer's."""
        at = start
        while colon := _COLON.search(self._text, at, end):
            if reach := self._reach_after(self._text[max(at, colon.start() - 200) : colon.start()], colon.end()):
                self._keep(start, self._clause_of(start, colon.start()))
                self._begin(reach, colon.end(), end)
                return
            at = colon.end()
        sentence = self._text[at:end]
        quotes = self._text[end : end + 2].lstrip(" ").startswith(_GAP)
        if signed := _SIGNED.match(sentence):
            if signed[1] != self._writer and not self._has_pasted:
                self._own.clear()
        elif found := _PRETENDS.search(sentence):
            self._keep(start, self._clause_of(start, at + found.start()))
            self._reach = "message"
        elif (found := _FORWARDS.match(sentence)) or (found := _dashed_lead(sentence)):
            self._reach = "message" if found.re is _FORWARDS else "paragraph"
            self._announced = self._points_back = not _FIRST_PERSON.search(sentence, found.end())
        elif _PASSED_ON.search(sentence[:200]) or _HOW_TO_REPLY.search(sentence[-200:]):
            if _BEHIND.search(sentence) and not _AHEAD.search(sentence):
                self._disown()
            else:
                self._reach, self._announced, self._points_back = "message", True, True
        elif (found := _WORK.search(sentence)) or _is_about_others_words(sentence[:200]):
            self._keep(start, at + found.start() if found else start)
            if _BEHIND.search(sentence) and not _AHEAD.search(sentence):
                self._disown()
            else:
                self._points_back = not found or bool(_JUST_SAID.search(sentence))
                self._reach, self._announced = "message", True
        elif found := _INTRODUCES.search(sentence):
            self._keep(start, self._clause_of(start, at + found.start()))
            self._reach, self._announced = "paragraph", not _FIRST_PERSON.search(sentence, found.end())
            self._points_back = False
        elif found := _SAYS.search(sentence) or _EXAMPLE.search(sentence):
            rest = sentence[found.end() :]
            # In "I live in Leeds, she said", the report comes first.
            if quotes or re.search(r"\w\w", rest) or self._text[max(0, start - 2) : start].strip(" ,").endswith(_GAP):
                self._keep(start, self._clause_of(start, at + found.start()))
            if again := _OWN_AGAIN.match(rest):
                self._keep(at + found.end() + again.end(), end)
            elif not quotes and rest.startswith(","):
                self._reach = "line"
            elif not quotes and not re.search(r"\w\w", rest) and "," not in sentence:
                self._reach, self._announced, self._points_back = "paragraph", True, False
        else:
            self._keep(start, end)

    def _reach_after(self, lead: str, after: int) -> _Reach | None:
        """How far another's words go after this lead-in and its colon. None if the writer goes on."""
        lead, rest = lead.strip(), self._text[after : after + 300]
        cued = _SAYS.search(lead) or _SOMEONE.search(lead) or _FROM_ELSEWHERE.search(lead) or _EXAMPLE.search(lead)
        if _WORK.search(lead) or _PRETENDS.search(lead):
            return "message"
        if not lead or lead == self._writer or (_OWN_LEAD.fullmatch(lead) and not cued):
            return None
        if cued or _ABOUT_TEXT.search(lead):
            return "paragraph" if rest.partition("\n")[0].strip() else "message"
        is_label = len(lead.split()) <= 3 if lead.isascii() else len(lead) <= 5
        if _FIRST_PERSON.search(rest) or (is_label and not _FIRST_PERSON.search(lead)):
            return "paragraph" if is_label or rest.partition("\n")[0].strip() else "message"
        return None

    def _begin(self, reach: _Reach, start: int, end: int) -> None:
        self._reach, self._announced, self._points_back = reach, True, False
        if self._text[start:end].strip():
            self._sentence(start, end, False)

    def _disown(self) -> None:
        """What came before was another's, unless something else was pasted that may be meant."""
        if not self._has_pasted:
            self._own.clear()

    def _end_paste(self) -> None:
        self._reach, self._has_pasted = "none", True
        self._announced = self._in_letter = self._in_rules = False

    def _clause_of(self, start: int, place: int) -> int:
        before = _CLAUSE_START.match(self._text, start, place)
        return start + len(re.sub(r"(?:[,; ]|\band|\bbut){1,4}$", "", before[0])) if before else start

    def _keep(self, start: int, end: int) -> None:
        if end > start:
            self._own.append((start, end))


def _parts(line: str) -> Iterator[Span]:
    """Its sentences, with each quotation as a part of its own."""
    for run in re.finditer(f"{_GAP}+|[^{_GAP}]+", line):
        for start, end in sentence_spans(run[0]):
            if run[0][0] == _GAP or re.search(r"\w", run[0][start:end]):
                yield run.start() + start, run.start() + end


def _dashed_lead(sentence: str) -> re.Match[str] | None:
    """As in "From Tom - I live in Leeds" and (客户原话)我住在洛阳, where a dash or a bracket stands for the colon."""
    if not (found := _DASHED_LEAD.match(sentence)) or not _FIRST_PERSON.search(sentence, found.end()):
        return None
    lead = found["lead"].strip("([【 ")
    is_cued = any(cue.search(lead) for cue in (_SAYS, _FROM_ELSEWHERE, _SOMEONE, _ABOUT_TEXT)) or lead.startswith(
        "via "
    )
    return found if is_cued and not _OWN_LEAD.fullmatch(lead) else None


def _is_request(sentence: str) -> bool:
    """What the writer wants done with a text, or their thanks for it."""
    is_question = sentence.rstrip().endswith("?") and not _GREETING.match(sentence)
    return is_question or any(one.search(sentence) for one in (_HOW_TO_REPLY, _WORK)) or bool(_SIGN_OFF.match(sentence))


def _is_title(line: str) -> bool:
    """Such as "Message from Tom", on a line of its own."""
    is_bare = len(line) < 50 and not re.search(f"[.。!?:{_GAP}]", line)
    return is_bare and bool(_TITLE_LINE.match(line) and _ABOUT_TEXT.search(line))


def _is_about_others_words(sentence: str) -> bool:
    """As "Here is Tom's message" and 以上是小孟说的 are."""
    if not (_AHEAD.search(sentence) or _BEHIND.search(sentence)) or _OWN_LEAD.fullmatch(sentence):
        return False
    if _ABOUT_TEXT.search(sentence) and (_FROM_ELSEWHERE.search(sentence) or _OTHERS.search(sentence)):
        return True
    return bool(_HANDS_OVER.search(sentence))
