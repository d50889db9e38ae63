"""Restricts network access to loopback. A pytest subprocess loads this module with `-p`."""

import ipaddress
import socket
from urllib.parse import urlsplit

import pytest


def is_loopback(host):
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def block_external_network(monkeypatch):
    """Block non-loopback hosts before DNS resolution. Return the list that records them."""
    blocked_hosts = []

    def install_guard(owner, name, get_host):
        original = getattr(owner, name)

        def call_if_loopback(*arguments, **options):
            host = get_host(*arguments)
            if host is not None and not is_loopback(host):
                blocked_hosts.append(host)
                raise OSError(f"The tests may not contact {host}.")
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, call_if_loopback)

    install_guard(socket, "getaddrinfo", lambda host, *_: host)
    for name in ("connect", "connect_ex"):
        install_guard(
            socket.socket,
            name,
            lambda _, address: address[0] if isinstance(address, tuple) else None,
        )
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return blocked_hosts


def redirect_youtube(monkeypatch, base_url):
    """Redirect the YouTube requests of yt-dlp and requests to the fake server at `base_url`."""
    import requests
    from yt_dlp import YoutubeDL
    from yt_dlp.networking import Request

    def rewrite_url(url):
        parts = urlsplit(url)
        return (
            f"{base_url}{parts.path}?{parts.query}"
            if parts.hostname.endswith("youtube.com")
            else url
        )

    urlopen, send = YoutubeDL.urlopen, requests.adapters.HTTPAdapter.send

    def open_redirected_url(self, request):
        request = Request(request) if isinstance(request, str) else request
        request.url = rewrite_url(request.url)
        return urlopen(self, request)

    def send_redirected_request(self, request, **options):
        request.url = rewrite_url(request.url)
        return send(self, request, **options)

    monkeypatch.setattr(YoutubeDL, "urlopen", open_redirected_url)
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_redirected_request)


def pytest_configure(config):
    blocked_hosts = block_external_network(pytest.MonkeyPatch())
    config.add_cleanup(
        lambda: blocked_hosts and pytest.exit(f"contacted {blocked_hosts}", returncode=99)
    )
