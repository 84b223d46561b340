"""`review`: serving the page to this machine alone."""

import os
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from fishcount.errors import FishcountError
from fishcount.paths import PathLike
from fishcount.review.app import make_app
from fishcount.survey.survey import Survey


def review(survey: Survey | PathLike, *, port: int = 0, browser: bool = True) -> None:
    """Serve a survey's review page to this machine until interrupted.

    Parameters
    ----------
    survey
        The survey or its folder.
    port
        The port to listen on; 0 takes any free one.
    browser
        Open the page in the usual browser.
    """
    app = make_app(survey.path if isinstance(survey, Survey) else Path(survey))
    if not 0 <= port < 2**16:
        raise FishcountError(f"the port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FishcountError(f"port {port}: {os.strerror(error.errno or 0)}; choose another") from error
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    Survey(app.state.session.path).warn_of_unplaced()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    print(f"Review at {address} and press Ctrl+C here when done. Each action is saved at once.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5))
    # A notebook's own event loop holds the main thread.
    serving = threading.Thread(target=server.run, args=[[listener]])
    with listener:
        with suppress(KeyboardInterrupt):
            serving.start()
            while serving.is_alive():
                time.sleep(0.2)
        server.should_exit = True
        serving.join()
