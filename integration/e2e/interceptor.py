"""An HTTPS proxy in front of one sandbox API server, which lets a test meddle with requests."""

import contextlib
import http.client
import http.server
import ssl
import threading


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            self.server.meddle(self)
        except (OSError, http.client.HTTPException):
            self.hang_up()

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def send_on(self):
        upstream = self.server.cluster.api.connect(timeout=None)
        upstream.request(self.command, self.path, self.body or None, dict(self.headers))
        return upstream.getresponse()

    def forward(self):
        with self.send_on() as reply:
            self.send_response_only(reply.status)
            for warning in reply.headers.get_all("Warning", []):
                self.send_header("Warning", warning)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            while data := reply.read1():
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")

    def hang_up(self):
        self.close_connection = True

    def unsuspends(self):
        return self.command == "PATCH" and b'"suspend":false' in self.body


class Interceptor(http.server.ThreadingHTTPServer):
    """`meddle` is given each Request, on its own thread."""

    request_queue_size = 128

    def __init__(self, cluster, meddle):
        super().__init__(("127.0.0.1", 0), Request)
        self.cluster, self.meddle, self.port = cluster, meddle, self.server_address[1]
        self.closing = threading.Event()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(cluster.certificate, cluster.key)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, request, address):
        with contextlib.suppress(OSError), self._tls.wrap_socket(request, True) as secured:
            super().finish_request(secured, address)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
