"""The exception types, status codes, layouts and words that identify each kind of failure.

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
    5: ("overloaded", *_SERVER_FAULTS, "rate_limit", "quota_exhausted", "malformed_output"),
    504: ("timeout",),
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
        "BlockedPromptException"
    ),
    ("model_not_found",): "RepositoryNotFoundError ModelNotFoundError",
    ("timeout",): (
        "TimeoutError TimeoutExpired TimeoutException Timeout APITimeoutError ReadTimeout "
        "ConnectTimeout ReadTimeoutError ConnectTimeoutError PoolTimeout DeadlineExceeded "
        "SocketTimeoutException ModelTimeoutException"
    ),
    ("network", "timeout"): (
        "ConnectionError APIConnectionError ConnectError NetworkError gaierror "
        "RemoteProtocolError ReadError SSLError URLError ProxyError ChunkedEncodingError "
        "IncompleteRead ConnectionResetError ConnectionRefusedError BrokenPipeError "
        "RemoteDisconnected ConnectException UnknownHostException SocketException "
        "EndpointConnectionError ClientConnectorError"
    ),
    ("malformed_output",): "JSONDecodeError OutputParserException JsonParseException",
    ("malformed_output", "auth"): "ValidationError ZodError",
    ("malformed_output", *_WRAPPED): "UnexpectedModelBehavior",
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
    r"(?m)^(?:E +|Uncaught |Caused by: |Exception in thread \"[^\"\n]{1,80}\" )?(?:\w+\.){0,8}"
    r"(?P<type>[A-Z]\w{0,60}(?:Error|Exception|Timeout|Expired|Exceeded|Exhausted|Behavior)"
    r"|gaierror|StopIteration)(?: \[\w+\])?(?::|$)"
)
STATUS = (
    r"(?i)(?:\b(?:HTTP(?:/[\d.]+| ?error| status)?|status(?:[ _]?code)?|(?:error|response) code"
    r"|api[ _]?error(?:_status)?|(?:server|api|upstream) (?:returned|responded)(?: with)?"
    r"""|["']code)["']?[:= (]{1,3}["']?([45]\d\d)\b(?![.:]\d)"""
    r"|(?:\A|error: )([45]\d\d)"
    r"(?: ?[{:(…]| ?\.\.\.| -| [a-z]+_[a-z]+| status code|$|(?-i: [A-Z][a-z]))"
    r"|\b(?:error|failed|failure|rejected|refused|response) ?[(\[]([45]\d\d)[)\]]"
    r"|(?<!line )(?<![\w:.])([45]\d\d)[ :(-]{1,3}(?:client error|server error|bad request"
    r"|unauthori[sz]ed|payment required|forbidden|not found|request timeout|too many requests"
    r"|(?:payload|request entity|content) too large|bad gateway|(?:service )?unavailable"
    r"|internal server|gateway time|overloaded|unprocessable))"
)
FAILED_TESTS = (
    r"(?m)^(?:FAILED \S+(?:::|\.py)|FAIL:? +\S|ERROR: test\w* \(|FAILED \((?:failures|errors)="
    r"| *--- FAIL: | *not ok \d|test result: FAILED|test \S+ \.\.\. FAILED|(?:E +)?assert "
    r"| *\d+ failing|(?:#|\u2139) fail [1-9]| *Test(?:s| Files| Suites):? +\d+ failed"
    r"|(?:=+ )?[1-9]\d* failed(?:,| in )|_{3,} (?:test|Test)\S* _{3,}| *[✕✖] \S| *● .* \u203a "
    r"|Failed example:|\*{3}Test Failed|\[ +FAILED +\]|(?:# +)?Failed test\b|Failed! +- Failed:)"
    r"|Tests run: \d+, (?:Failures: [1-9]|Failures: 0, Errors: [1-9])"
    r"|\d examples?, [1-9]\d* failures?"
    r"|\bexpect\(received\)|assertion (?:`[^`\n]{0,80}` )?failed|DID NOT RAISE|\bAssertionError\b"
    r"|The following tests FAILED|Failure/Error:|Failed asserting that|\d tests? failed"
)
TESTS_DID_NOT_LOAD = (
    r"errors? during collection|ERROR collecting|Test suite failed to run|_FailedTest"
    r"|\[(?:build|setup) failed\]|Failed Suites|while loading conftest|During handling of the above"
    r"(?![\s\S]*(?:FAILED|AssertionError))"
)
LASTING_NETWORK_FAULT = r"certificate|\bx509\b|cert_|wrong[ _]version[ _]number"
IN_TRANSIT = (
    r"\A(?![\s\S]*timeoutexpired)[\s\S]*?(?:\b(?:api|https?|request|stream|socket|gateway"
    r"|connect(?:ion)?|read|upstream|tcp|tls|handshake"
    r"|headers|response|grpc|rpc)\b|(?:api|read|write|connect|pool|socket|model|headers)timeout"
    r"|etimedout|deadline[ _]?exceeded|urlopen|connectionpool)"
)

# How each kind is worded, as patterns for lower-case text. The first match wins, so a kind that
# borrows another's words comes before it. A kind appears twice where only some of its wordings are
# specific enough to go early.
WORDS = (
    (
        "runtime_error",
        r"cannot (?:read|set) propert"
        r"|is not (?:defined|a function|callable|iterable|subscriptable)|has no attribute"
        r"|undefined method|unexpected keyword argument|unsupported operand|invalid literal for"
        r"|required positional argument",
    ),
    (
        "vcs_conflict",
        r"^conflict \(|merge conflict|automatic merge failed|non-fast-forward|\(fetch first\)"
        r"|would be overwritten by|unmerged (?:files|paths)|needs merge|patch does not apply"
        r"|divergent branches|have diverged|not possible to fast-forward|unrelated histories"
        r"|updates were rejected|index\.lock|cannot lock ref|could not apply [0-9a-f]{7}"
        r"|! \[rejected\]|hunks? (?:#\d+ )?failed|resolve (?:all conflicts|your current index)"
        r"|merge_head exists|you have unstaged changes|rebase-(?:merge|apply) directory"
        r"|not mergeable|conflict markers",
    ),
    (
        "resource_exhausted",
        r"resource (?:limitations|constraints)|insufficient (?:system )?resources"
        r"|out of memory|outofmemory|no space left|\b(?:enospc|enomem|emfile|enfile|edquot|oom)\b"
        r"|disk quota|disk (?:is )?full|too many open files"
        r"|(?:cannot|unable to|failed to|can't) alloc|oomkilled|oom-kill|bad_alloc"
        r"|memory allocation of|heap (?:space|limit)|kv cache|^killed$|\d+ killed\b"
        r"|(?:code|status):? 137|sigkill|signal:? (?:9|killed)"
        r"|(?:not enough|insufficient|more system) (?:\w+ )?(?:memory|space|storage)"
        r"|memory (?:limit|size of|exhausted)"
        r"|(?:can't start|unable to create) (?:new )?(?:native )?thread"
        r"|resource temporarily unavailable|file watchers|too many (?:clients|connections)",
    ),
    (
        "quota_exhausted",
        r"insufficient[ _](?:quota|credits?|balance|funds)|credit balance"
        r"|out of (?:extra )?(?:credits|usage)|(?:more|no|enough|purchase|add|included) credits"
        r"|credits? (?:\w+ ){0,2}(?:exhausted|depleted)|payment required|(?:usage|spend(?:ing)?"
        r"|session|weekly|monthly|daily|\d-hour|billing|budget|plan|credit)(?: \w+)?[ _](?:limit"
        r"|cap|quota)|hit your (?:\w+ )?limit|per[ _-]?day|\((?:tpd|rpd)\)"
        r"|limit reached.{0,6}(?:resets|\|\d)|budget (?:has been )?exceeded|exceeded.{0,20}budget"
        r"|billing[ _](?:not|is|to be|hard|error|account|issue)|please recharge|exhausted your"
        r"|(?:subscription|trial) (?:has )?(?:expired|ended)",
    ),
    (
        "rate_limit",
        r"rate[ -]limits? (?:\w+ ){1,2}(?:exceeded|reached|hit)|hit (?:\w+ ){1,2}rate[ -]limit"
        r"|per[ _-]?(?:min(?:ute)?|second)|\b(?:tpm|rpm|qps)\b"
        r"|rate[ _-]?limit(?:ed|[ _](?:error|exceeded|reached))|throttl"
        r"|too many (?:concurrent|requests)|concurrency limit|slow[ _]?down|rate exceeded",
    ),
    (
        "context_overflow",
        r"context[ _-](?:length|window|size|limit|overflow)|(?:maximum|max|available) context"
        r"|(?:prompt|input|conversation|request|messages?"
        r"|payload)(?: \w+)?[ _](?:is )?too[ _](?:long|large|big)"
        r"|(?:prompt|input)[ _](?:length|tokens?)\b.{0,60}(?:exceed|but the|must be|limit|greater)"
        r"|range of input length|model token limit|too many (?:input |total )?tokens|\bn_ctx\b"
        r"|reduce the length|maximum (?:model|sequence|prompt) length|too large for model"
        r"|`inputs` tokens|token limit exceeded"
        r"|tokens?.{0,30}exceeds? the (?:limit|maximum number)",
    ),
    (
        "quota_exhausted",
        r"exceeded your (?:current )?quota|quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)"
        r"|quota_exceeded|out of quota",
    ),
    (
        "content_filter",
        r"content[ _-]?(?:filter|policy|management|moderation|exists risk)"
        r"|(?:usage|safety)[ _]polic|safety (?:settings|system|filter|reasons|ratings)"
        r"|reason\W{1,4}(?:is )?(?:safety|refusal|sensitive)|due to safety|prohibited[ _]content"
        r"|recitation|responsibleai|guardrail|was flagged|flagged (?:as|by|for)"
        r"|inappropriate content|(?:prompt|response|output|candidate) (?:was )?blocked"
        r"|model refused",
    ),
    (
        "model_not_found",
        r"\b(?:models?|deployment|engine)\b.{0,100}(?:not found|(?:does|may) not exist"
        r"|doesn't exist|(?:has been|was|is) (?:deprecated|decommissioned|retired|removed)"
        r"|no longer (?:available|supported)|is not available(?! due))"
        r"|model[ _]?not[ _]?(?:found|supported)|deploymentnotfound"
        r"|(?:unknown|invalid|unsupported|no such|unrecognized) model|not a valid model"
        r"|no endpoints found|model identifier is invalid|not_found_error.{0,40}model"
        r"|(?:not have|no) access to (?:the )?model"
        r"|(?:could not|couldn't|cannot) find (?:the )?model|model is not supported",
    ),
    (
        "auth",
        r"(?:invalid|incorrect|missing|no|expired|revoked|bad|wrong"
        r"|without)[ _](?:\w+[ _])?(?:x-)?(?:api[ _-]?key|credentials?|(?:access|auth|bearer|oauth"
        r"|refresh)[ _]token|subscription key)|(?:api[ _-]?key|credentials?|token|session"
        r"|login)\b.{0,50}(?:expired|revoked|not valid|is invalid|not set|missing|must be set"
        r"|is required|not found|leaked)|unauthori[sz]ed|unauthenticated"
        r"|authenticat(?:e\b|ion[ _](?:error|fail|required|method))|not (?:logged|signed) in"
        r"|run /login|(?:log|sign) ?in again|could not read (?:username|password)|\(publickey"
        r"|locate credentials|invalid[ _](?:grant|token)|\be(?:401|needauth)\b|set the .{0,30}_key"
        r"|(?:account|organization) (?:has been|is|was) (?:disabled|deactivated|suspended)"
        r"|access denied for user",
    ),
    (
        "tool_error",
        r"\btool [\w.-]+ .{0,80}not found|mcp server .{0,60}(?:failed|not found)"
        r"|old_str|(?:string|text) to replace|search(?:/replace)? block|failed to edit"
        r"|no replacement|apply_patch|(?:unknown|no such|invalid) tool\b"
        r"|tool \S+ (?:not found|failed|does not exist)"
        r"|(?:error (?:executing|calling|running|in)|failed to (?:run|call)) (?:mcp )?tool"
        r"|mcp error|tool (?:execution|call) failed|has not been read"
        r"|modified since (?:it was )?(?:last )?read|failed to find expected lines"
        r"|inputvalidationerror",
    ),
    (
        "permission_denied",
        r"permission denied|\be(?:acces|perm|rofs)\b|not permitted"
        r"|read-?only (?:file|database|mode)|access (?:is |was )?denied|deny rule"
        r"|(?:blocked|denied|rejected) by (?:\w+ ){0,2}(?:sandbox|policy|user|hook)"
        r"|sandbox.{0,40}(?:denied|deny|blocked|violation)"
        r"|outside (?:of )?(?:the )?(?:allowed|workspace|project|sandbox)"
        r"|requires? (?:\w+ )?(?:approval|permission|root|superuser)|requested permissions"
        r"|haven't granted|permission to \S+.{0,80}denied"
        r"|insufficient (?:permissions?|privileges?)|dubious ownership"
        r"|(?:not have|no) permissions?|are you root|protected branch"
        r"|only .{0,50}allowed working director",
    ),
    (
        "missing_dependency",
        r"^g?make(?:\[\d+\])?: [\w.+-]+: no such file|(?:error|code|status):? 127\b"
        r"|no module named|no such file or directory: '[a-z][\w-]*'|command not found|: not found$"
        r"|cannot find (?:module|package|crate|-l)|(?:module|package|executable(?: file)?|command"
        r"|program|library|binary)[ _](?:\S+ )?(?:was )?not[ _]found|is not recognized as"
        r"|cannot open shared object|library not loaded"
        r"|no matching (?:distribution|package|version)|could not (?:find a version"
        r"|resolve (?:dependenc|import)|find (?:artifact|gem|a package))|not installed"
        r"|\.h(?:pp)?'?:? (?:no such file|file not found)|spawn \S+ enoent"
        r"|no required module provides|unresolved import"
        r"|can't (?:find crate|resolve '|locate \S+\.pm)|undeclared crate|unable to locate package"
        r"|(?:failed to|unable to) resolve (?:import|dependency)|package \S+ does not exist"
        r"|cannot load such file|npm (?:err!|error) (?:code e)?404|env: \S+ no such file"
        r"|pip install|missing go\.sum|no such command|executable doesn't exist"
        r"|glibc\w*_[\d.]+' not found|linker \S+ not found|not found (?:in|on) \$?path",
    ),
    (
        "empty_response",
        r"(?:ended|finished|completed|stopped) without (?:\w+ )?(?:content|output|text|producing)"
        r"|empty (?:or \w+ |model |assistant |llm )?(?:response|reply(?! from server)|completion"
        r"|output|content|stream)|(?:response|reply|completion|output|content"
        r"|choices)\b.{0,30}\b(?:is|was|or|are) (?:empty|null|none|blank)|(?:returned|contained"
        r"|produced|received|generated|with|has) (?:no|zero|an empty) (?:\w+ )?(?:content|choices"
        r"|text|output|response|candidates|message|completion|generations)|no (?:choices"
        r"|candidates|content|completion|generations?|assistant messages?|response (?:text|content"
        r"|from (?:the )?(?:model|llm)))\b|returned nothing"
        r"|(?:did not|didn't) (?:return|provide|produce|contain) any|without (?:sending )?any",
    ),
    (
        "malformed_output",
        r"(?:not|n't|failed to) (?:conform|follow|adhere|match)\b.{0,40}format|tool_use_failed"
        r"|failed to (?:call|generate) (?:a )?(?:function|json|valid)|invalid (?:output )?format:"
        r"|(?:not|invalid|malformed|in) (?:valid )?json|json(?:\.parse| input| ?decode| pars)"
        r"|as json|expecting (?:value|property name|',' delimiter)|validation errors? for"
        r"|malformed[ _]function|(?:parse|parsing|decode|deserialize) (?:\w+ ){0,2}(?:json|output"
        r"|response|tool|function|arguments)|could not be parsed"
        r"|(?:match|conform to|against|satisfy) (?:\w+ ){0,2}schema|(?:output|schema) validation"
        r"|looking for beginning of value|cannot unmarshal"
        r"|(?:eof while parsing|expected value|missing field).{0,40}line \d+ column"
        r"|is a required property|malformed (?:output|response|tool)|extra data: line",
    ),
    (
        "syntax_error",
        r"syntax ?error|invalid syntax|parse error|parsing error"
        r"|unexpected (?:token|indent|end of (?:file|input))|unexpected eof while"
        r"|error: expected (?:\S{1,5}[ ,]|one of|expression|identifier|item|declaration)"
        r"|error ts1\d{3}\b|(?:unclosed|mismatched closing|unexpected closing) delimiter"
        r"|error: '.' expected|unterminated (?:string|template|quoted)|illegal start of"
        r"|end of file while parsing|was never closed|error cs1\d{3}"
        r"|mapping values are not allowed|expected '.{1,6}', found",
    ),
    (
        "timeout",
        r"timed[ -]?out|(?<![\w'-])time-?out(?![\w='-]| (?:must|should|value|cannot))"
        r"|deadline[ _]?exceeded|etimedout|(?:time limit|deadline) (?:was )?(?:exceeded|reached)"
        r"|exceeded (?:the |its )?(?:time limit|maximum execution time)|(?:code|status):? 124"
        r"|took too long|(?:headers|connect|body)_?timeout"
        r"|did not (?:finish|respond|complete) (?:with)?in",
    ),
    (
        "network",
        r"connection (?:\w+ )?(?:error|refused|reset|aborted|closed|lost|failed|failure|termina"
        r"|broken|dropped)|\be(?:conn\w+|notfound|ai_again|hostunreach|netunreach|pipe)\b"
        r"|socket hang up|fetch failed|failed to fetch"
        r"|(?:resolve|unknown|no such|no route to) host|name resolution|name or service not known"
        r"|getaddrinfo|nodename nor"
        r"|network (?:is )?(?:error|unreachable|down|failure|request failed)"
        r"|(?:could not|couldn't|failed to|unable to|cannot) (?:connect|establish|reach)"
        r"|disconnected|error sending request|broken pipe|\b(?:ssl|tls|dns|x509)\b|certificate"
        r"|upstream connect|unexpected eof|premature close|other side closed|incomplete chunked"
        r"|closed (?:the )?connection|hung up|empty reply from server|dial tcp"
        r"|stream (?:error|closed)|typeerror: terminated|^terminated$|proxy error",
    ),
    (
        "overloaded",
        r"overloaded|(?:at|over|insufficient|no|out of) capacity|capacity (?:exceeded|constraints)"
        r"|high (?:demand|load|traffic)|(?:service|temporarily|currently)[ _]unavailable"
        r"|internal[ _](?:server[ _])?error|bad gateway"
        r"|server (?:is (?:too )?busy|had an error|error)|server_error"
        r"|(?:model is|currently) loading|loading model|no healthy upstream"
        r"|error occurred while processing your request|heavy load",
    ),
    (
        "rate_limit",
        r"rate[ -]limit|resource[ _](?:has been )?exhausted",
    ),
    (
        "bad_request",
        r"bad request|invalid[ _](?:request|argument\b|parameter|schema|'|value for|type for)"
        r"|unsupported[ _](?:param|value)|(?:does not|doesn't) support|(?:is|are) not supported"
        r"|unrecognized request|unknown (?:parameter|field|name)"
        r"|max(?:imum)?[ _](?:\w+[ _])?tokens"
        r"|must (?:alternate|be (?:non-empty|followed by|less than|between|one of))"
        r"|extra inputs are not|tool_(?:use|result|call_id)|missing required parameter"
        r"|^messages\.\d|cannot both be",
    ),
    (
        "tool_error",
        r"unrecognized (?:arguments|option)|(?:unknown|invalid|illegal) (?:option|flag|switch)"
        r"|unexpected argument|^usage: "
        r"|^(?:sed|awk|grep|rg|jq|find|cat|ls|cd|cp|mv|rm|tar|mkdir|patch|xargs): "
        r"|not a git (?:repo|command)|missing script|no rule to make target|file does not exist"
        r"|pathspec .{0,80}did not match|no such option",
    ),
    (
        "runtime_error",
        r"panic(?::|ked)|segmentation fault|sig(?:segv|abrt)|core dumped|null ?pointer|nil pointer"
        r"|stack overflow|out of (?:range|bounds)|(?:division|divide) by zero"
        r"|(?:unhandled|uncaught) |call stack size|deadlock",
    ),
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
