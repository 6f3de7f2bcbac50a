import struct
from base64 import b64encode
from email.message import EmailMessage

import pytest
from compressed_rtf import compress

from mishu.core import TooLarge, UnreadableFile
from mishu.documents import parse
from mishu.documents.pictures import EmbeddedPicture
from mishu.documents.readers import mail as mail_reader
from tests.documents.compound_files import Folder, compound_bytes
from tests.documents.files import docx_bytes, zip_bytes

HEADERS = "From: 李雷 <li@example.com>\nTo: 韩梅梅 <han@example.com>\nDate: 2026-03-02 09:30 +0800\nSubject: 差旅标准"


def mail(text: str = "Five days.", subject: str = "差旅标准") -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"] = "李雷 <li@example.com>", "韩梅梅 <han@example.com>"
    message["Subject"], message["Date"] = subject, "Mon, 02 Mar 2026 09:30:00 +0800"
    message.set_content(text)
    return message


def attach(message: EmailMessage, name: str, data: bytes) -> EmailMessage:
    message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


def read(name: str, data: bytes | EmailMessage) -> list[tuple[str, str]]:
    return [(" > ".join(block.headings), block.text) for block in parse(name, bytes(data)) if not block.level]


def item(properties: dict[int, str | bytes | int], header_size: int = 8, **folders: Folder) -> Folder:
    """A mail, recipient or attachment as Outlook stores it."""
    numbers = (struct.pack("<HHIQ", 3, id, 0, value) for id, value in properties.items() if isinstance(value, int))
    found: Folder = {"__properties_version1.0": bytes(header_size) + b"".join(numbers)}
    for id, value in properties.items():
        if isinstance(value, str):
            found[f"__substg1.0_{id:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, bytes):
            found[f"__substg1.0_{id:04X}0102"] = value
    return found | {f"__{name[:-1]}_version1.0_#{name[-1]:0>8}": folder for name, folder in folders.items()}


def test_a_mail_is_a_section_under_its_subject_with_its_people_and_date():
    assert read("a.eml", mail()) == [("差旅标准", HEADERS), ("差旅标准", "Five days.")]


def test_the_html_version_is_preferred_unless_it_is_empty():
    rich, empty = mail("Cap: 400550"), mail()
    rich.add_alternative("<h1>Hotels</h1><p>Cap: <s>400</s>550</p>", subtype="html")
    empty.add_alternative("<p> </p>", subtype="html")
    assert read("a.eml", rich)[1:] == [("差旅标准 > Hotels", "Cap: 550")]
    assert read("a.eml", empty)[1:] == [("差旅标准", "Five days.")]


def test_attachments_are_read_and_an_unreadable_one_is_named_with_its_cause():
    message = attach(mail(), "餐补.docx", docx_bytes(["35 a day."]))
    attach(attach(message, "all.zip", zip_bytes({"a.txt": "Inside."})), "bad.pdf", b"%PDF-1.7 junk")
    headers, _, meals, inside, bad = read("a.eml", message)
    assert headers[1].endswith("Attachments: 餐补.docx, all.zip, bad.pdf")
    assert (meals, inside) == (("餐补.docx", "35 a day."), ("all.zip > a.txt", "Inside."))
    assert bad[1].startswith("Cannot read bad.pdf: it is damaged")


def test_an_attached_mail_is_read_with_its_own_attachments():
    message = mail()
    message.add_attachment(attach(mail("Earlier.", "Old"), "a.txt", b"Deep."))
    assert read("a.eml", message)[-2:] == [("差旅标准 > Old", "Earlier."), ("a.txt", "Deep.")]


def test_mails_within_mails_end_at_a_limit():
    message = mail("Deepest.")
    for _ in range(12):
        message = attach(mail(), "a.eml", bytes(message))
    assert "more than 10 deep" in read("a.eml", message)[-1][1]


def test_gbk_is_read_in_headers_and_names_whether_or_not_it_is_marked():
    name = "朱镕基.txt".encode("gbk")
    halves = " ".join(f"=?gb2312?B?{b64encode(half).decode()}?=" for half in (name[:3], name[3:]))
    source = (
        'From: 李雷 <li@example.com>\nSubject: 报销\nContent-Type: multipart/mixed; boundary="b"\n\n'
        "--b\nContent-Type: text/plain; charset=gb2312\n\n餐补35元\n"
        f'--b\nContent-Type: application/octet-stream; name="{halves}"\n\nWords.\n--b--\n'
    )
    headers, body, attachment = read("a.eml", source.encode("gbk"))
    assert headers[1].startswith("From: 李雷 <li@example.com>\nSubject: 报销")
    assert (body, attachment) == (("报销", "餐补35元"), ("朱镕基.txt", "Words."))


def test_flowed_lines_are_joined():
    source = b"Subject: a\nContent-Type: text/plain; format=flowed\n\nKeep all \nreceipts."
    assert read("a.eml", source)[-1][1] == "Keep all receipts."


def test_a_picture_in_the_body_is_a_picture_and_no_attachment():
    message = mail()
    message.add_related(b"pixels", "image", "png", cid="<a>", filename="image001.png", disposition="inline")
    last = mail_reader.read(bytes(message))[-1]
    assert isinstance(last, EmbeddedPicture) and last.data == b"pixels"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Subject: a\nContent-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nMIAG", "S/MIME"),
        (b"Subject: a\n\n-----BEGIN PGP MESSAGE-----\nhQEM", "PGP"),
        (bytes(attach(mail(), "a.txt", b"words" * 99))[:-200], "cut short"),
        (b"no mail at all", "not really a .eml"),
        (b'Content-Type: text/plain; a="' + b";" * 200 + b'"\n\nWords.', "damaged"),
        (compound_bytes(item({0x001A: "IPM.Note.SMIME"}, 32)), "S/MIME"),
    ],
    ids=["smime", "pgp", "cut", "text", "parameters", "outlook"],
)
def test_a_mail_that_cannot_be_read_is_refused_by_cause(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        parse("a.eml", data)


def test_a_mail_of_too_many_parts_is_refused():
    with pytest.raises(TooLarge, match="5,000 parts"):
        parse("a.eml", b"Content-Type: multipart/mixed; boundary=b\n" + b"\n--b\nContent-Type: a/b\n" * 5001)


def test_an_outlook_mail_reads_as_the_same_mail_does_in_transit():
    inner = item({0x0037: "Old", 0x1000: "Earlier.", 0x0039: 134_168_886_000_000_000}, 24)
    properties = {0x0037: "差旅标准", 0x0C1A: "李雷", 0x0C1F: "/O=FIRM/CN=LI", 0x5D01: "li@example.com", 0x3FDE: 936}
    properties |= {0x007D: "Date: Mon, 02 Mar 2026 09:30:00 +0800\r\n", 0x1013: "上限<s>400</s>550".encode("gbk")}
    data = item(
        properties | {0x1000: "上限400550"},
        32,
        recip0=item({0x0C15: 1, 0x3001: "韩梅梅", 0x39FE: "han@example.com"}),
        attach0=item({0x3707: "餐补.docx", 0x3701: docx_bytes(["35 a day."])}),
        attach1=item({0x3001: "Old"}) | {"__substg1.0_3701000D": inner},
        attach2=item({0x3707: "shared.xlsx"}),
    )
    assert read("a.msg", compound_bytes(data))[:-1] == [
        ("差旅标准", f"{HEADERS}\nAttachments: 餐补.docx, shared.xlsx"),
        ("差旅标准", "上限550"),
        ("差旅标准 > Old", "Date: 2026-03-02 01:30 +0000\nSubject: Old"),
        ("差旅标准 > Old", "Earlier."),
        ("餐补.docx", "35 a day."),
    ]


def test_an_outlook_mail_may_have_its_body_as_rtf_and_its_subject_in_a_code_page():
    data = item({0x1009: compress(rb"{\rtf1 Cap {\strike 400}550}"), 0x1000: "Cap 400550", 0x3FFD: 950}, 32)
    data["__substg1.0_0037001E"] = "請假須知".encode("big5")
    assert read("a.msg", compound_bytes(data))[-1] == ("請假須知", "Cap 550")


def test_the_header_and_footer_of_a_mail_are_content():
    message = mail()
    message.add_alternative('<header>Approved.</header><main>Claim 12</main><p class="footer">Pay by May.', "html")
    assert [text for _, text in read("a.eml", message)[1:]] == ["Approved.", "Claim 12", "Pay by May."]


@pytest.mark.parametrize("name", ["a.docx", "a.xls"])
def test_a_mail_under_an_office_suffix_is_read_whole(name):
    mail = EmailMessage()
    mail["To"], mail["Subject"] = "all@example.com", "Limits"
    mail.set_content("See the table.")
    mail.add_attachment("The hotel limit is 550.", filename="limits.txt")
    assert parse(name, bytes(mail)) == parse("a.eml", bytes(mail))
