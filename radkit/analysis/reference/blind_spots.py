"""What each kind of evidence cannot show, in the words that the views print."""

_ALWAYS = (
    "The reference does not report its reactor's turns, actions or reactions.",
    "It does not report who is waiting for an answer.",
)
_POLLED = (
    "Announcements from before radkit attached are unknown.",
    "Markers and queues are polled: short fetches are missed, and ages count from the first sight.",
    "A leak can only be likely. To prove one, run the node with --log-level debug and keep its log.",
)
_SOCKET_ALONE = (
    "The socket does not tell why a fetch failed or was skipped, nor a connection's true direction.",
)
_DEBUG_LOG = ("The log has one line for both a repository that is up to date and one that is out of scope.",)
_INFO_LOG = ("At level info the log does not list the refs that a fetch changed.",)
_LOG_ALONE = ("A log has no aliases, repository names or byte counts.",)

BLIND_SPOTS = {
    "socket": _ALWAYS + _POLLED + _SOCKET_ALONE,
    "socket+info-log": _ALWAYS + _POLLED + _INFO_LOG,
    "socket+debug-log": _ALWAYS + _DEBUG_LOG,
    "debug-log": _ALWAYS + _DEBUG_LOG + _LOG_ALONE,
    "info-log": _ALWAYS
    + _LOG_ALONE
    + _INFO_LOG
    + ("Markers and queues are logged only with --log-level debug.",),
}
"""By what the node is watched through."""

MID_RUN = "The log begins after the node did, so it shows nothing of markers that were set before then."
ONE_REPLY = "This is one saved reply, so it cannot show whether anything moves."
