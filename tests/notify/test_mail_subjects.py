import email
import email.policy
import random

import pytest

from webfresh.api.channels import sample_alert
from webfresh.model.settings import Style
from webfresh.notify.channel import Message
from webfresh.notify.mail import Email

WORDS = ["Kettle:", "37.90", '"never"', "under", "4.", "data,"]


@pytest.mark.parametrize("others", [[], ["→", "(−8%);", "Café", "天気", "…"], ["https://a.test/" + "x" * 80]])
def test_a_subject_is_read_as_it_was_written(others):
    channel, chance = Email(from_="a@a.test", to=("b@a.test",), html=False), random.Random(1)
    for _ in range(100):
        subject = " ".join(chance.choices(WORDS + others, k=chance.randrange(1, 30)))
        sent = channel._mail(Message(subject=subject, text="", events=[sample_alert()], style=Style())).as_bytes()
        assert email.message_from_bytes(sent, policy=email.policy.default)["Subject"] == subject
        assert sent.isascii() and max(map(len, sent.partition(b"\nFrom:")[0].splitlines())) <= 78
