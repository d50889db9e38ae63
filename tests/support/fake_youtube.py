"""A loopback server that fakes YouTube, its Data API and a static web site."""

import html
import io
import json
import threading
import time
import wave
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

API_KEY = "AIza-not-a-real-key"
CUES = [(0.0, 1.0, "Hello & welcome,\nfriends."), (1.0, 2.0, "It's <i>raining</i> today.")]
TEXT = "Hello & welcome, friends. It's raining today."
BOT_CHECK = {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you’re not a bot"}
REMOVED = {"status": "ERROR", "reason": "This video is unavailable"}


def create_wav(level=1, seconds=2):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes([level, 0]) * 8000 * seconds)
    return file.getvalue()


@dataclass
class Track:
    data: bytes = field(default_factory=create_wav)
    language: str | None = None
    name: str = ""
    default: bool = False
    quality: str = "MEDIUM"
    milliseconds: int = 2000


@dataclass
class Video:
    audio: list = field(default_factory=lambda: [Track()])
    human: dict = field(default_factory=lambda: {"en": CUES})
    # A key of `human` is a language code, or "CODE.NAME" for a named track.
    generated: dict = field(default_factory=dict)
    playability: dict = field(default_factory=lambda: {"status": "OK"})
    empty_captions: tuple = ()  # formats whose body is empty; the transcript library's is "xml"
    caption_suffix: str = ""
    language: str | None = None  # the Data API's defaultAudioLanguage
    title: str = "A video"
    required_cookie: str | None = None  # Player requests without it get a bot check.
    blocked_clients: tuple = ()  # InnerTube clients that always get a bot check


class FakeYouTubeServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.videos = {}
        self.files = {}  # path -> (content type, body)
        self.pages = {}  # category id or None -> result pages (lists of ids, or errors)
        self.error_statuses = {}  # path prefix -> status codes of its first responses
        self.truncation_count = 0  # the number of downloads to truncate at 50%
        self.send_length = True
        self.delay = 0.0
        self.requests = []
        self.active_count = self.max_active_count = 0
        self.stopped = threading.Event()
        self.min_concurrency = 0  # downloads block until this many have been concurrent
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # Clients disconnect after reading the headers.

    def add_video(self, **video):
        video_id = f"video{len(self.videos):06}"
        self.videos[video_id] = Video(**video)
        return video_id

    def get_requests(self, prefix):
        return [request for request in self.requests if request["path"].startswith(prefix)]


def create_api_error(status, reason, message="Refused."):
    error = {"code": status, "message": message, "errors": [{"domain": "x", "reason": reason}]}
    return status, {"error": error}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server, parts = self.server, urlsplit(self.path)
        path, query = parts.path, dict(parse_qsl(parts.query))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        server.requests.append({"path": path, "query": query, "headers": self.headers})
        for prefix, statuses in server.error_statuses.items():
            if path.startswith(prefix) and statuses:
                return self.send_text("Refused", status=statuses.pop(0))
        if path.startswith("/v3/"):
            status, response = self.handle_data_api(path.removeprefix("/v3/"), query)
            return self.send_text(response, status=status)
        if path == "/watch":
            return self.send_text('<script>ytcfg.set({"INNERTUBE_API_KEY": "k"});</script>')
        if path.startswith("/embed/"):
            return self.send_text(
                '<script>ytcfg.set({"INNERTUBE_CONTEXT": {"client": {}}});</script>'
            )
        if path == "/youtubei/v1/next":
            return self.send_text({"contents": {"twoColumnWatchNextResults": {}}})
        if path == "/youtubei/v1/player":
            client_name = body["context"]["client"].get("clientName")
            return self.send_text(self.build_player_response(body["videoId"], client_name))
        if path == "/api/timedtext":
            return self.send_text(self.build_captions(query))
        if path == "/videoplayback":
            return self.send_media(
                "audio/webm", server.videos[query["v"]].audio[int(query["track"])].data
            )
        if path in server.files:
            content_type, content = server.files[path]
            send = self.send_media if content_type.startswith("audio") else self.send_text
            return send(content_type=content_type, content=content)
        return self.send_text("Not here", status=404)

    do_POST = do_GET

    def send_text(self, content, status=200, content_type="text/html; charset=utf-8"):
        text = json.dumps(content) if isinstance(content, dict) else content
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())

    def send_media(self, content_type, content):
        server = self.server
        server.active_count += 1
        server.max_active_count = max(server.max_active_count, server.active_count)
        wait_until(lambda: server.max_active_count >= server.min_concurrency)
        server.stopped.wait(server.delay)
        server.active_count -= 1
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        if server.send_length:
            self.send_header("Content-Length", len(content))
        self.end_headers()
        is_truncated, server.truncation_count = (
            server.truncation_count > 0,
            server.truncation_count - 1,
        )
        self.wfile.write(content[: len(content) // 2] if is_truncated else content)

    def build_player_response(self, video_id, client_name):
        video = self.server.videos.get(video_id, Video(playability=REMOVED))
        details = {"videoId": video_id, "title": video.title, "lengthSeconds": "2"}
        response = {"playabilityStatus": video.playability, "videoDetails": details}
        has_cookie = (video.required_cookie or "") in self.headers.get("Cookie", "")
        if not has_cookie or client_name in video.blocked_clients:
            return response | {"playabilityStatus": BOT_CHECK}
        if video.playability["status"] != "OK":
            return response
        formats = [self.build_format(video_id, *pair) for pair in enumerate(video.audio)]
        response["streamingData"] = {"adaptiveFormats": formats}
        tracks = [
            {
                "baseUrl": f"https://www.youtube.com/api/timedtext?v={video_id}&lang={code}"
                f"{name and '&name='}{name}"
                f"{'&kind=asr' * generated}{video.caption_suffix}&fmt=srv3",
                "languageCode": code,
                "vssId": f"{'a' * generated}.{code}{name and '.'}{name}",
                "name": {"runs": [{"text": f"{code} {name}" + "(auto-generated)" * generated}]},
                "isTranslatable": True,
            }
            | ({"kind": "asr"} if generated else {})
            for generated, codes in ((True, video.generated), (False, video.human))
            for code, _, name in (key.partition(".") for key in codes)
        ]
        english = {"languageCode": "en", "languageName": {"runs": [{"text": "English"}]}}
        listing = {"captionTracks": tracks, "translationLanguages": [english]}
        return response | (
            {"captions": {"playerCaptionsTracklistRenderer": listing}} if tracks else {}
        )

    def build_format(self, video_id, index, track):
        labels = {
            "id": f"{track.language}.{index}",
            "displayName": track.name,
            "audioIsDefault": track.default,
        }
        return {
            "itag": {"LOW": 249, "MEDIUM": 251}[track.quality],
            "url": f"{self.server.url}/videoplayback?v={video_id}&track={index}",
            "mimeType": 'audio/webm; codecs="opus"',
            "audioQuality": f"AUDIO_QUALITY_{track.quality}",
            "approxDurationMs": str(track.milliseconds),
            "contentLength": str(len(track.data)),
        } | ({"audioTrack": labels} if track.language else {})

    def build_captions(self, query):
        video, caption_format = self.server.videos[query["v"]], query.get("fmt", "xml")
        key = query["lang"] + (f".{query['name']}" if "name" in query else "")
        cues = (video.generated if "kind" in query else video.human)[key]
        if caption_format in video.empty_captions:
            return ""
        if caption_format == "json3":
            return {
                "events": [
                    {
                        "tStartMs": round(start * 1000),
                        "dDurationMs": round((end - start) * 1000),
                        "segs": [{"utf8": text.replace("<i>", "").replace("</i>", "")}],
                    }
                    for start, end, text in cues
                ]
            }
        lines = (
            f'<text start="{start}" dur="{end - start}">{html.escape(html.escape(text))}</text>'
            for start, end, text in cues
        )
        return f"<transcript>{''.join(lines)}</transcript>"

    def handle_data_api(self, endpoint, query):
        server = self.server
        if query.get("key") != API_KEY:
            status, response = create_api_error(
                400, "badRequest", f"API key not valid: {query.get('key')}"
            )
            response["error"]["details"] = [{"reason": "API_KEY_INVALID"}]
            return status, response
        if endpoint == "videoCategories":
            rows = [("2", "Autos & Vehicles", True), ("10", "Music", True), ("18", "Old", False)]
            items = [
                {"id": id_, "snippet": {"title": title, "assignable": assignable}}
                for id_, title, assignable in rows
            ]
            return 200, {"items": items}
        if endpoint == "videos":
            items = [
                {
                    "id": id_,
                    "snippet": {"title": video.title, "defaultAudioLanguage": video.language},
                }
                for id_ in sorted(query["id"].split(","))
                if (video := server.videos.get(id_))
            ]
            return 200, {"items": items}
        pages, token = server.pages[query.get("videoCategoryId")], query.get("pageToken", "page0")
        if not token.startswith("page"):
            return create_api_error(400, "invalidPageToken", "The page token is invalid.")
        index = int(token.removeprefix("page"))
        if isinstance(pages[index], tuple):
            return pages[index]
        response = {"items": [{"id": {"videoId": video_id}} for video_id in pages[index]]}
        return 200, response | ({"nextPageToken": f"page{index + 1}"} if pages[index + 1 :] else {})


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
