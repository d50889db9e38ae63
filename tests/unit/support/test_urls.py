from string import ascii_letters, digits

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import UsageError
from pytest_migo.support.urls import get_public_url, parse_youtube_id

URL_TEMPLATES = [
    " {} ",
    "https://www.youtube.com/watch?v={}",
    "youtube.com/watch?app=desktop&v={}&list=PL1#t=3",
    "HTTP://M.YOUTUBE.COM/watch?v={}",
    "https://music.youtube.com/watch?v={}",
    "youtu.be/{}?si=abc",
    "https://youtu.be/{}&t=5",
    "//www.youtube-nocookie.com/embed/{}?start=1",
    "https://www.youtube.com/shorts/{}/",
    "https://www.youtube.com/live/{}",
    "https://www.youtube.com/attribution_link?u=%2Fwatch%3Fv%3D{}%26feature%3Dshare",
]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.text(ascii_letters + digits + "_-", min_size=11, max_size=11))
def test_video_id_is_parsed_from_every_url_form(video_id):
    assume(video_id not in ("videoseries", "live_stream"))
    assert {parse_youtube_id(template.format(video_id)) for template in URL_TEMPLATES} == {video_id}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "EM4odIQZVg",
        "https://youtu.be/EM4odIQZVgwx",
        "https://www.youtube.com/playlist?list=PL123",
        "https://www.youtube.com/embed/videoseries?list=PL123",
        "https://www.youtube.com/@EM4odIQZVg",
        "https://notyoutube.com/watch?v=EM4odIQZVgw",
        "https://[",
    ],
)
def test_non_video_url_is_rejected(text):
    with pytest.raises(UsageError, match="not one YouTube video"):
        parse_youtube_id(text)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:p@ss@example.org/a@b.mp3", "https://example.org/a@b.mp3"),
        ("https://example.org/a?id=3&X-Amz-Date=1&sig=2", "https://example.org/a?id=3"),
        ("https://example.org/a?author=me&keyword=x", "https://example.org/a?author=me&keyword=x"),
        ("https://example.org/a?apiKey=1#access_token=2", "https://example.org/a"),
        ("${BASE}/a.mp3#/part/2", "${BASE}/a.mp3#/part/2"),
    ],
)
def test_public_url_omits_credentials_and_secret_parameters(url, expected):
    assert get_public_url(Remote("url", url)) == expected
