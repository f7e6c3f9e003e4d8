import email
import email.policy
import random

import pytest

from webfresh.api.channels import sample_alert
from webfresh.model.settings import Style
from webfresh.notify.channel import Message
from webfresh.notify.mail import Email, mailboxes

WORDS = ["Kettle:", "37.90", '"never"', "under", "4.", "data,"]


@pytest.mark.parametrize("others", [[], ["→", "(−8%);", "Café", "天気", "…"], ["https://a.test/" + "x" * 80]])
def test_a_subject_is_read_as_it_was_written(others):
    channel, chance = Email(from_="a@a.test", to=("b@a.test",), html=False), random.Random(1)
    for _ in range(100):
        subject = " ".join(chance.choices(WORDS + others, k=chance.randrange(1, 30)))
        sent = channel._mail(Message(subject=subject, text="", events=[sample_alert()], style=Style())).as_bytes()
        assert email.message_from_bytes(sent, policy=email.policy.default)["Subject"] == subject
        assert sent.isascii() and max(map(len, sent.partition(b"\nFrom:")[0].splitlines())) <= 78


@pytest.mark.parametrize(
    "written",
    [
        ["a@a.test; b@a.test"],
        ["a@a.test, b@a.test,"],
        [" a@a.test ;; b@a.test;\n"],
        ["a@a.test,", "", "<b@a.test>"],
        ['"Doe, Ann" <a@a.test>; Jürg [shop] < b@a.test >'],
        ["a@a.test (Ann, at home),\nb@a.test"],
        ["Team: a@a.test, b@a.test;"],
    ],
)
def test_recipients_are_the_same_however_they_are_listed(written):
    mail = Email(from_="me@a.test", to=tuple(written), html=False)._mail(Message("", "", [sample_alert()], Style()))
    header = email.message_from_bytes(mail.as_bytes(), policy=email.policy.default)["To"]
    assert [mailbox.address for mailbox in mailboxes("to", *written)] == ["a@a.test", "b@a.test"]
    assert [address.addr_spec for address in header.addresses] == ["a@a.test", "b@a.test"]


@pytest.mark.parametrize(
    "written",
    ["<a@a.test", "a@a.test>", "[a@a.test]", "a@a.test b@a.test", "Doe, Ann <a@a.test>", "a@a.test\nBcc: b@a.test"],
)
def test_a_list_that_could_be_misread_is_refused(written):
    with pytest.raises(ValueError, match="to: expected addresses"):
        Email(from_="me@a.test", to=(written,)).parts()


def test_a_local_user_needs_no_domain():
    assert mailboxes("to", '"Ann \\"A\\"" <ann>', "root") == [('Ann "A"', "ann"), ("", "root")]
