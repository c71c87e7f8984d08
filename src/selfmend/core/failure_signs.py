"""The exception types, status codes and layouts that identify each kind of failure.

Patterns stay strings, so that importing costs nothing and each is compiled on first use.
"""

import re

_REFUSALS = ("context_overflow", "content_filter", "quota_exhausted", "model_not_found", "auth")
_SERVER_FAULTS = ("network", "timeout", "resource_exhausted", "context_overflow", "empty_response")
_WRAPPED = (*_REFUSALS, *_SERVER_FAULTS, "rate_limit", "overloaded", "malformed_output")
_SYSTEM = ("permission_denied", "resource_exhausted", "missing_dependency", "network", "timeout")

# Each gives the kind that it means, then the kinds that words may change that to.
STATUSES: dict[int, tuple[str, ...]] = {
    4: ("bad_request", *_REFUSALS, "rate_limit"),
    401: ("auth", "quota_exhausted"),
    402: ("quota_exhausted",),
    403: ("auth", "quota_exhausted", "rate_limit", "content_filter", "model_not_found"),
    404: ("bad_request", "model_not_found", "missing_dependency"),
    407: ("auth",),
    408: ("timeout",),
    413: ("context_overflow", "rate_limit"),
    429: ("rate_limit", "quota_exhausted", "overloaded"),
    498: ("content_filter", "overloaded"),
    5: ("overloaded", *_SERVER_FAULTS, "rate_limit", "quota_exhausted", "malformed_output"),
    504: ("timeout",),
    522: ("timeout",),
    524: ("timeout",),
    529: ("overloaded",),
}
_TYPES_BY_KINDS: dict[tuple[str, ...], str] = {
    STATUSES[429]: "RateLimitError ThrottlingException TooManyRequests ResourceExhausted",
    STATUSES[401]: (
        "AuthenticationError Unauthenticated Unauthorized NoCredentialsError "
        "DefaultCredentialsError ExpiredTokenException UnrecognizedClientException RefreshError"
    ),
    STATUSES[403]: "PermissionDeniedError AccessDeniedException GatedRepoError",
    STATUSES[4]: (
        "BadRequestError InvalidRequestError UnprocessableEntityError InvalidArgument "
        "ValidationException"
    ),
    STATUSES[5]: (
        "InternalServerError ServiceUnavailableError ServiceUnavailable OverloadedError "
        "ServiceUnavailableException ModelNotReadyException"
    ),
    ("context_overflow",): "ContextWindowExceededError ContextOverflowError",
    ("content_filter",): (
        "ContentPolicyViolationError ContentFilterError ContentFilterFinishReasonError "
        "BlockedPromptException StopCandidateException"
    ),
    ("model_not_found",): "RepositoryNotFoundError ModelNotFoundError",
    ("timeout",): (
        "TimeoutError TimeoutExpired TimeoutException Timeout APITimeoutError ReadTimeout "
        "ConnectTimeout ReadTimeoutError ConnectTimeoutError PoolTimeout DeadlineExceeded "
        "SocketTimeoutException ModelTimeoutException"
    ),
    ("network", "timeout", "rate_limit"): (
        "ConnectionError APIConnectionError ConnectError NetworkError gaierror "
        "RemoteProtocolError ReadError SSLError URLError ProxyError ChunkedEncodingError "
        "IncompleteRead ConnectionResetError ConnectionRefusedError BrokenPipeError "
        "RemoteDisconnected ConnectException UnknownHostException SocketException "
        "EndpointConnectionError ClientConnectorError"
    ),
    ("malformed_output",): "JSONDecodeError OutputParserException JsonParseException ParseError",
    ("malformed_output", "auth"): "ValidationError ZodError",
    ("tool_error", *_SYSTEM, "auth", "rate_limit"): "ToolError ToolException McpError MCPError",
    ("malformed_output", *_WRAPPED, "tool_error"): "UnexpectedModelBehavior ModelBehaviorError",
    ("missing_dependency",): (
        "ModuleNotFoundError ImportError ClassNotFoundException NoClassDefFoundError "
        "PackageNotFoundError DistributionNotFound LoadError"
    ),
    ("syntax_error", "malformed_output"): "SyntaxError",
    ("syntax_error",): "IndentationError TabError",
    ("permission_denied",): "PermissionError UnauthorizedAccessException",
    ("resource_exhausted",): "MemoryError OutOfMemoryError OutOfMemoryException",
    ("test_failure",): "AssertionError AssertionFailedError ComparisonFailure",
    ("runtime_error",): (
        "NameError UnboundLocalError AttributeError KeyError IndexError ZeroDivisionError "
        "RecursionError UnicodeDecodeError UnicodeEncodeError OverflowError StopIteration "
        "ReferenceError NullPointerException ClassCastException StackOverflowError "
        "NullReferenceException ArrayIndexOutOfBoundsException NoMethodError"
    ),
    ("runtime_error", "network", "auth"): "TypeError",
    ("runtime_error", *_SYSTEM, "tool_error"): "FileNotFoundError IsADirectoryError",
}
TYPES = {name: kinds for kinds, names in _TYPES_BY_KINDS.items() for name in names.split()}

RAISED = (
    r"(?m)^(?:E +|Uncaught |Caused by: |Exception in thread \"[^\"\n]{1,80}\" )?"
    r"(?!(?:com|org|net|io)\.[\w.]{1,200}(?<!Error)(?<!Exception):)"  # A logger's name.
    r"(?:\w+\.){0,8}"
    r"(?P<type>[A-Z]\w{0,60}(?:Error|Exception|Timeout|Expired|Exceeded|Exhausted|Behavior)"
    r"|(?<=[a-z]\.)[A-Z][a-z]\w{0,60}|(?<=[a-z]\.)error|gaierror"
    r"|StopIteration)(?: \[\w+\])?(?::(?![:\d])|$)"
)
# An exception that another error quotes, as in "An error occurred (ThrottlingException) when".
ERROR_NAME = r"""\b\w{2,60}(?:Error|Exception)(?=: \S|[)\]"']|\Z)"""
STATUS = (
    r"(?i)(?:\b(?:HTTP(?:/[\d.]+| ?error| status)?|status(?:[ _]?code)?|(?:error|response) code"
    r"|api[ _]?error(?:_status)?|(?:server|api|upstream|url) (?:returned|responded)(?: with)?"
    r"""|["']code)["']?[:= (]{1,3}["']?([45]\d\d)\b(?![.:]\d)"""
    r"|(?:\A|(?:error|exception): )[(\[]?([45]\d\d)"
    r"(?:[)\]]| ?[{:(<…]| ?\.\.\.| -| [a-z]+_[a-z]+| status code|$|(?-i: [A-Z]))"
    r"|\b(?:error|failed|failure|rejected|refused|response) ?[(\[]([45]\d\d)[)\]]"
    r"|(?<!line )(?<![\w:.])([45]\d\d)[ :(-]{1,3}(?:client error|server error|bad request"
    r"|unauthori[sz]ed|payment required|forbidden|not found|request timeout|too many requests"
    r"|error responses|(?:payload|request entity|content) too large|bad gateway"
    r"|(?:service )?unavailable"
    r"|internal server|gateway time|overloaded|unprocessable))"
)
FAILED_TESTS = (
    r"(?m)^(?:FAILED \S+(?:::|\.py)|FAIL:? +\S|ERROR: test\w* \(|FAILED \((?:failures|errors)="
    r"| *--- FAIL: | *not ok \d|test result: FAILED|test \S+ \.\.\. FAILED|(?:E +)?assert "
    r"| *\d+ failing|(?:#|\u2139) fail [1-9]| *Test(?:s| Files| Suites):? +\d+ failed"
    r"|(?:=+ )?[1-9]\d* failed(?:,| in )|_{3,} (?:test|Test)\S* _{3,}| *[✕✖] [^\s\[]| *● .* \u203a "
    r"|Failed example:|\*{3}Test Failed|\[ +FAILED +\]|(?:# +)?Failed test\b|Failed! +- Failed:)"
    r"|Tests run: \d+, (?:Failures: [1-9]|Failures: 0, Errors: [1-9])"
    r"|\d examples?, [1-9]\d* failures?"
    r"|\bexpect\(received\)|assertion (?:`[^`\n]{0,80}` )?failed|DID NOT RAISE|\bAssertionError\b"
    r"|The following tests FAILED|Failure/Error:|Failed asserting that|\d tests? failed"
    r"|There (?:were|was) (?:\d+ failures?|failing tests)|\d tests? completed, [1-9]\d* failed"
    r"|\d assertions, [1-9]\d* failures|^ *[1-9]\d* fail(?:ed)?$|\d tests?, [1-9]\d* failures?"
)
TESTS_DID_NOT_LOAD = (
    r"errors? during collection|ERROR collecting|Test suite failed to run|_FailedTest"
    r"|\[(?:build|setup) failed\]|Failed Suites|while loading conftest|During handling of the above"
    r"(?![\s\S]*(?:FAILED|AssertionError))"
)
# Groq blames the request, with a 400, for what its model wrote.
FAILED_GENERATION = r"tool_use_failed|json_validate_failed|failed_generation"
LASTING_NETWORK_FAULT = r"certificate|\bx509\b|cert_|wrong[ _]version[ _]number"
IN_TRANSIT = (
    r"\A(?![\s\S]*timeoutexpired)[\s\S]*?(?:\b(?:api|https?|request|stream|socket|gateway"
    r"|connect(?:ion)?|read|upstream|tcp|tls|handshake"
    r"|headers|response|grpc|rpc)\b|(?:api|read|write|connect|pool|socket|model|headers)timeout"
    r"|etimedout|deadline[ _]?exceeded|urlopen|connectionpool)"
)


def find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.MULTILINE)


def without_names(text: str) -> str:
    """The text without its URLs, host names and source paths, whose words are not the error's own.

    Very long words go too, since a pattern would start again at each of their characters.
    """
    return re.sub(
        r"https?://\S+|(?<![\w./-])(?:[\w./-]+\.(?:py|[cm]?[jt]sx?|go|rs|java|rb)\b"
        r"|[a-z\d.-]+\.(?:com|net|org|edu|gov|io|dev|ai|cloud|local|internal)"
        r"(?:\.[a-z]{2})?\b(?!\.\w))|\b\w{100,}",
        "_",
        text,
    )


def spelt_out(text: str) -> str:
    """The text with its error codes as words: `UND_ERR_BODY_TIMEOUT` says "body timeout"."""
    return re.sub(
        rf"{ERROR_NAME}|\([A-Z]\w+\)|\b[A-Z]+_[A-Z_]+\b"
        r"|(?i:code|type|reason|status)\W{1,4}[\w.]+",
        lambda code: re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", code[0]),
        text,
    )
