"""A plug-in that stops and reports any try by the server to reach another machine."""

import sys


def refuse_other_hosts(event, arguments):
    host = {"socket.getaddrinfo": lambda: arguments[0], "socket.connect": lambda: arguments[1][0]}.get(event)
    if host and host() not in (None, "127.0.0.1", "localhost", "::1"):
        print(f"off localhost: {host()}", flush=True)
        raise OSError("the tests allow localhost only")


sys.addaudithook(refuse_other_hosts)
