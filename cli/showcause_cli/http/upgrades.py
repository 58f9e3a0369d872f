"""Answering a request that offers to upgrade, as Java's `HttpClient` does with each one that it sends.

httptools takes such a request to end with its headers, and uvicorn then loses the body. Uvicorn's other
parser, h11, doesn't, but it costs much more a request. The remedy needs one of uvicorn's private methods.
"""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class DecliningUpgrades(HttpToolsProtocol):
    """Reads such a request a second time, without its `Upgrade` header."""

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            message = "Invalid HTTP request received."
            self.logger.warning(message)
            self.send_400_response(message)

    def _parse(self, data: bytes) -> bytes:
        """Give what is left to parse."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            if self._offers_upgrade():
                head = self._head_without_offer()
                self.parser = httptools.HttpRequestParser(self)
                return head + data[stop.args[0] :]
        return b""

    def _offers_upgrade(self) -> bool:
        # The parser stops at CONNECT too, whatever its headers, so a second reading would stop again.
        return self.parser.should_upgrade() and self.parser.get_method() != b"CONNECT"

    def _head_without_offer(self) -> bytes:
        start = b"%s %s HTTP/%s" % (
            self.parser.get_method(),
            self.url,
            self.parser.get_http_version().encode(),
        )
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([start, *headers, b"\r\n"])

    def on_headers_complete(self) -> None:
        if not self._offers_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self._offers_upgrade():
            super().on_message_complete()
