"""How each kind of failure is worded, as patterns for lower-case text.

Providers word one fault in endless ways, so most patterns name a thing and what is wrong with it,
in either order. Every gap is bounded, which keeps a search linear in the length of the text.
"""


def _near(one: str, other: str, gap: int = 40) -> str:
    """Both patterns, in one sentence and at most `gap` characters apart."""
    between = rf"(?:[^.\n]|\.(?=\S)){{0,{gap}}}?"
    return rf"\b(?:(?:{one}){between}\b(?:{other})|(?:{other}){between}\b(?:{one}))"


def _any(*patterns: str) -> str:
    return "|".join(patterns)


_CANNOT = r"(?:could ?n[o']t|can(?:no|')t|unable to|failed to)"
_EXCEEDED = (
    r"exceed|reached|exhausted|hit\b|breached|surpass|limited to|used (?:up|all)|depleted"
    r"|(?:are|is) (?:over|past)\b"
)
_LACKING = r"insufficient|not (?:have )?enough|(?:run|ran|are|is|'re) out of|too low|exhausted"
_ABSENT = (
    r"not (?:be )?found|(?:not|doesn't) exist|no such|unknown(?! error)|unrecogni[sz]ed"
    rf"|not (?:a )?(?:recogni[sz]ed|known)|{_CANNOT} (?:find|locate)"
)
_WITHDRAWN = r"decommissioned|retired|deactivated|discontinued|no longer|end.of.(?:its )?life"
_REFUSED = r"blocked|denied|rejected|refused|not (?:allowed|permitted)|declined|forbid|restricted"
_WRONG = r"invalid|incorrect|malformed|not (?:a )?valid|bad\b|wrong"

_CREDENTIAL = (
    r"(?:api|access|subscription|license)[ _-]?key|credentials?\b|password"
    r"|(?:api|access|auth\w*|bearer|refresh|oauth|security|session|user)[ _]token"
)
_INPUT = r"(?:prompt|input|context|conversation|history|total|requested)s?\b"
_REPLY = r"(?:response|reply|completion|output|answer|choice|candidate|generation)s?\b"
_REQUEST_PART = (
    r"(?:messages?|roles?|turns?|param(?:eter)?s?|fields?|propert(?:y|ies)|schema|blocks?|images?"
    r"|pdf|temperature|top_[pk]|thinking|reasoning\w*|tool_\w+|response_format|stop sequences?)\b"
)

# The first match wins, so a kind that borrows another's words comes before it. A kind appears
# twice where only some of its wordings are specific enough to go early.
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
        r"|would be overwritten by|unmerged|needs merge|patch does not apply|remains in conflict"
        r"|divergent branches|have diverged|not possible to fast-forward|unrelated histories"
        r"|updates were rejected|index\.lock|cannot lock ref|could not (?:apply|revert) [0-9a-f]{7}"
        r"|! \[rejected\]|hunks? (?:#\d+ )?failed|resolve (?:all conflicts|your current index)"
        r"|(?:merge|cherry.pick).head exists|(?:unstaged|uncommitted) changes|not mergeable"
        r"|rebase-(?:merge|apply) directory|conflict markers|(?:unresolved|with) conflicts"
        r"|while (?:merging|rebasing|cherry-picking|reverting)|patch failed|stale info"
        r"|git (?:am|merge|rebase|cherry-pick|revert) --(?:continue|abort)|not fully merged",
    ),
    (
        "resource_exhausted",
        _any(
            _near(
                r"(?:memory|v?ram|disk|heap|storage|swap)\b",
                rf"{_LACKING}|{_EXCEEDED}|full\b|limit|alloc|(?:needs|requires) more",
                25,
            ),
            rf"out ?of ?(?:\w+ )?memory|no space left|{_CANNOT} alloc|bad_alloc|kv cache"
            r"|(?:heap|permgen) space|metaspace|alloc\w* (?:\w+ ){0,3}fail|reserve enough space"
            r"|\b(?:enospc|enomem|emfile|enfile|edquot|oom)\b|oomkilled|disk quota|memory size of"
            r"|resource (?:limitations|constraints|temporarily unavailable)|gc overhead"
            r"|insufficient (?:system )?(?:resources|space)|not enough space|file watchers"
            r"|^killed$|\d+ killed\b|(?:code|status):? 137|sigkill|signal:? (?:9|killed)"
            r"|(?:can't start|unable to create) (?:new )?(?:native )?thread"
            r"|too many (?:open files|clients|connections(?!, please))|file size limit",
        ),
    ),
    (
        "quota_exhausted",
        _any(
            _near(r"(?:credits?|balance|funds)\b", rf"{_LACKING}|depleted", 25),
            r"insufficient[ _](?:quota|credits?|balance|funds)|credit balance|arrear|no credits"
            r"|out of (?:extra )?(?:credits|usage)|(?:more|purchase|add|included|usage) credits"
            r"|payment required|(?:add|update) \w+ payment"
            r"|(?<!not your )\b(?:usage|spend(?:ing)?|session|weekly"
            r"|monthly|daily|\d-hour|billing|budget|plan|credit)(?: \w+)?[ _](?:limit|cap|quota)"
            r"|hit your (?:\w+ )?limit|per[ _-]?day|\b[tr]pd\b"
            r"|(?:calls|requests|tokens) ?(?:per|/) ?(?:day|week|month)\b"
            r"|limit reached.{0,6}(?:resets|\|\d)|again (?:tomorrow|next)"
            r"|please (?:recharge|top.up)"
            r"|billing[ _](?:not|is|to be|hard|error|account|issue|period|cycle)"
            r"|(?:subscription|trial|plan) (?:has |is )?(?:expired|ended|required)",
        ),
    ),
    (
        "rate_limit",
        _any(
            _near(r"rate[ -]?limits?\b(?! error)|concurren|(?:request|frequency) limit", _EXCEEDED),
            r"per[ _-]?(?:min(?:ute)?|second)|s ?/ ?min(?:ute)?\b(?!-)|\b(?:tpm|rpm|qps)\b|throttl"
            r"|rate[ _-]?limit(?:ed|[ _](?:exceeded|reached))|limiting requests"
            r"|too[ _]many[ _](?:concurrent|requests)|concurrency limit|slow[ _]?down|rate exceeded"
            r"|(?:requests?|rate \w+) too (?:quickly|fast|frequent)|cool(?:ing )?down"
            r"|no deployments available"
            r"|quota[\s\S]{0,300}?(?:retry|again|reset) (?:in|after) [\d.]+ ?(?:m?s\b|sec)",
        ),
    ),
    (
        "bad_request",
        r"\bmax[ _]tokens\W? must be|no endpoints found that|(?:must|should) (?:\w+ )?non-empty",
    ),
    ("empty_response", r"before any response|\bempty model response"),
    (
        "context_overflow",
        _any(
            _near(_INPUT, r"too[ _](?:long|large|big|many)|longer than", 25),
            _near(rf"{_INPUT}.{{0,25}}\b(?:tokens?|length)|token count", r"exceed|greater", 60),
            r"context[ _-](?:length|window|size|limit|overflow|exceeds)|\bn_ctx\b|max_model_len"
            r"|(?:maximum|max|available) context|(?:request|payload)(?: \w+)?[ _]too[ _]large"
            r"|(?:messages?|text) (?:\w+ ){0,3}too long|too large for model"
            r"|`inputs` (?:tokens|must)"
            r"|(?:prompt|input)[ _](?:length|tokens?)\b.{0,60}(?:but the|must be|should be|limit)"
            r"|model token limit|too many (?:input |total )?tokens|reduce the length"
            r"|maximum (?:model|sequence|prompt|input) length|token limit exceeded"
            r"|tokens?.{0,30}exceeds? (?:the )?(?:model's )?(?:limit|max)",
        ),
    ),
    (
        "quota_exhausted",
        _any(
            _near(
                r"(?:quota|budget|allowance|current plan|key limit|free (?:tier|usage)|credits?)\b",
                _EXCEEDED,
                30,
            ),
            r"quota[ _](?:exceeded|error)|out of quota|exhausted your"
            r"|upgrade (?:to (?:plus|pro|max|a paid)\b|your (?:plan|subscription|account))"
            r"|(?:requires|purchase) an? (?:\w+ )?(?:subscription|plan)",
        ),
    ),
    (
        "content_filter",
        _any(
            _near(
                r"safety|safeguard|moderation|harmful|unsafe|inappropriate|sensitive"
                r"|(?:usage|content|use) (?:polic|guideline)",
                rf"{_REFUSED}|flagged|filter|violat|trigger|content\b|detect|request\b|due to",
            ),
            r"content[ _-]?(?:filter|policy|management|moderation|exists risk)|usage[ _]polic"
            r"|safety[ _](?:settings|system|reasons|ratings|polic)|prohibited[ _]content|recitation"
            r"|reason\W{1,4}(?:is )?(?:safety|refusal|sensitive|blocklist|spii)|responsible ?ai"
            r"|guardrail|was flagged|flagged (?:as|by|for)|model refused|data inspection"
            r"|(?:prompt|response|output|candidate|content) (?:was |is )?(?:blocked|filtered)"
            r"|can(?:no|')t (?:help|assist) with",
        ),
    ),
    (
        "model_not_found",
        _any(
            _near(
                r"(?:models?|deployment|engine)\b(?! \w+ error)", rf"{_ABSENT}|{_WITHDRAWN}", 100
            ),
            r"\b(?:models?|deployment)\b.{0,100}(?:may not exist|(?:been|was|is) (?:deprecated"
            r"|removed)(?! for)|is (?:not |un)available(?! due| right now| at the))"
            r"|model[ _]?(?:is )?not[ _]?(?:found|supported|available)|not.found.error.{0,40}model"
            r"|(?:invalid|unsupported|not a valid) model|model (?:id\w*|name) is invalid"
            r"|no (?:\w+ )?(?:endpoints|providers|models?) (?:are )?(?:found|available|loaded)"
            r"|(?:not have|no) access to (?:the )?model|cannot use (?:this )?model"
            r"|available models:",
        ),
    ),
    (
        "auth",
        _any(
            _near(
                _CREDENTIAL,
                rf"{_WRONG}|{_ABSENT}|missing|no\b|expired|revoked|without|required|leaked|disabled"
                r"|not (?:set|provided?|configured)|must be set|didn't provide|rejected|suspended"
                r"|not have (?:\w+ )?(?:permission|access)|lacks",
            ),
            _near(
                r"(?:auth|authentication|authori[sz]ation)\b",
                rf"{_WRONG}|error|fail|required|expired|missing|method|header|denied|no\b",
                15,
            ),
            _near(r"(?:account|organi[sz]ation)\b", r"disabled|deactivated|suspended|banned", 20),
            r"(?:token|session|login|key) (?:\w+ ){0,2}(?:expired|revoked)|login (?:is )?required"
            r"|invalid[ _](?:grant|token"
            r"|api_key|client|authentication)|unauthori[sz]ed|not authori[sz]ed|unauthenticated"
            r"|authenticat(?:e\b|ion_error)|please (?:log|sign) ?(?:back )?in\b"
            r"|not (?:logged|signed) in|run \W?(?:/|\w+ (?:auth )?)login|(?:log|sign) ?in again"
            r"|could not read (?:username|password)|\(publickey|\be(?:401|needauth)\b|oauth token"
            r"|set the .{0,30}[ _]key|access denied for user|signature (?:\w+ ){0,3}(?:not match"
            r"|expired)",
        ),
    ),
    (
        "tool_error",
        _any(
            _near(r"tools?\b", rf"{_ABSENT}|not a valid|execution failed|exceeded max", 50),
            r"mcp server .{0,60}(?:failed|not found)|mcp error(?!.{0,20}(?:closed|timed out))"
            r"|old_?str|(?:string|text) to replace|search(?:/replace)? block|failed to edit"
            r"|no replacement|apply_patch|invalid tool\b(?! call)|tool_use_error>|tool \S+ failed"
            r"|(?:error (?:executing|calling|running|in)|failed to (?:run|call)) (?:mcp )?tool"
            r"|tool call failed|has not been read|modified since (?:it was )?(?:last )?read"
            r"|failed to find expected lines|input ?validation ?error: [^`]",
        ),
    ),
    (
        "permission_denied",
        _any(
            _near(r"approval|confirmation", rf"requir|needs?\b|unavailable|{_REFUSED}", 20),
            _near(r"(?:sandbox|policy|hook|permissions?|access|write|transport)\b", _REFUSED, 30),
            r"\be(?:acces|perm|rofs)\b|(?<!inputs are )not permitted|read-?only (?:file|database"
            r"|mode|transaction|sandbox)|deny[ -]r|sandbox.{0,40}(?:deny|violation)|: restricted"
            r"|(?:blocked|denied|rejected) by (?:the )?user|not trusted|untrusted|not_allowed"
            r"|outside (?:of )?(?:the )?(?:allowed|workspace|project|sandbox|working)"
            r"|(?:requires?|needs?|must be) (?:\w+ )?(?:permission|root|superuser|owner)"
            r"|requested permissions|haven't granted|permission to \S+.{0,80}denied|are you root"
            r"|(?:insufficient|not have|no) (?:permission|privilege)|dubious ownership|sudoers"
            r"|protected branch|only .{0,50}allowed working director",
        ),
    ),
    (
        "missing_dependency",
        _any(
            _near(
                r"(?:module|package|executable|program|library|binary|crate|gem|artifact|plugin"
                r"|dependency|cli|compiler|linker)\b",
                rf"{_ABSENT}|missing|{_CANNOT} (?:resolve|load|import)",
            ),
            r"^g?make(?:\[\d+\])?: [\w.+-]+: no such file|(?:error|code|status):? 127\b"
            r"|no module named|no such file or directory: '[a-z][\w-]*'|command not found"
            r"|: not found$|cannot find -l|is not recognized as|cannot open shared object"
            r"|library not loaded|no matching (?:distribution|package|version)|not installed"
            rf"|{_CANNOT} (?:find a version|resolve (?:dependenc|import|')|locate \S+\.pm)"
            r"|\.h(?:pp)?'?:? (?:no such file|file not found)|spawn\w* \S+ enoent|bad interpreter"
            r"|no required module provides|unresolved import|undeclared crate|missing go\.sum"
            r"|cannot load such file|npm (?:err!|error) (?:code e)?404|env: \S+ no such file"
            r"|pip install|please install|no such command|glibc\w*[ _][\d.]+' not found"
            r"|(?:not found|needs to be) (?:in|on) \$?path|(?:is|was) required but"
            r"|required file not found"
            rf"|(?:{_CANNOT} (?:run|exec\w*)(?: command)?|xargs:|exec\w*:?) \S+ "
            r"(?:no such file|not found)",
        ),
    ),
    (
        "empty_response",
        rf"(?<!non-)\b(?:empty|blank) (?:\w+ ){{0,2}}(?:{_REPLY}(?! from server)|content|stream"
        r"|text)"
        rf"|(?:{_REPLY}|content).{{0,30}}\b(?:is|was|or|are|were) (?:empty|null|none|blank)"
        r"|(?:ended|finished|completed|stopped) without (?:\w+ )?(?:content|output|text|producing)"
        r"|(?:returned|contained|produced|received|generated|with|has) (?:no|zero|an empty|0) "
        rf"(?:\w+ )?(?:{_REPLY}|content|text|message|tokens|parts)|returned (?:nothing|empty)"
        r"|\bno (?:choices|candidates|content|completion|generations?|assistant messages?"
        r"|response (?:text|content|from (?:the )?(?:model|llm))|(?:output|response) (?:was )?"
        r"(?:returned|generated|received))|without (?:sending )?any"
        r"|(?:did not|didn't) (?:return|provide|produce|contain|generate) (?:any|a response)",
    ),
    (
        "malformed_output",
        _any(
            _near(
                rf"{_REPLY}|json\b|(?:tool|function)[ _]call",
                r"pars(?:e|ing)|unparse?able|malformed|deseriali[sz]|decod(?:e|ing)\b",
                30,
            ),
            _near(rf"{_REPLY}|model\b|llm\b", r"schema|validation|(?:expected|invalid) format", 30),
            r"(?:not|n't|failed to) (?:conform|follow|adhere|match)\b.{0,40}(?:format(?! ')|schema)"
            r"|failed to (?:call|generate|validate) (?:a )?(?:function|json|valid)|parse stream"
            r"|invalid (?:output )?format:|invalid (?:tool|function) call|tool call validation"
            r"|(?:not|invalid|in|as|no|after) (?:valid )?json(?! (?:payload|schema|body))"
            r"|json input|expecting (?:value|property name|',' delimiter)|validation errors? for"
            r"|could not be parsed|malformed.(?:function|tool|model)"
            r"|(?:against|satisfy) .{0,20}schema"
            r"|looking for beginning of value|cannot unmarshal|is a required property"
            r"|(?:eof while parsing|expected value|missing field|extra data|parse error:)"
            r".{0,60}line \d+,? column",
        ),
    ),
    (
        "syntax_error",
        r"syntax ?error|invalid.syntax|pars(?:e|ing) error|missing (?:separator|terminating)"
        r"|unexpected (?:token|indent|end of (?:file|input))|unexpected eof while"
        r"|error: (?:expected|unterminated|stray|unmatched) "
        r"|error [tc]s1\d{3}\b|(?:unclosed|mismatched closing|unexpected closing) \w+"
        r"|error: \S+ expected|unterminated (?:string|template|quoted|comment)|illegal start of"
        r"|end of file while parsing|was never closed|cannot parse: \d"
        r"|mapping values are not allowed|expected '.{1,6}', (?:but )?(?:found|got)"
        r"|while (?:scanning|parsing) a",
    ),
    (
        "timeout",
        r"timed[ -]?out|(?<![\w'-])time-?out(?![\w='-]| (?:must|should|value|cannot))"
        r"|deadline[ _]?exceeded|etimedout|(?:time limit|deadline) (?:was )?(?:exceeded|reached)"
        r"|exceeded (?:the |its )?(?:time limit|maximum execution time)|(?:code|status):? 124"
        r"|took too long|(?:headers|connect|body)_?timeout|stopped (?:arriving|responding)"
        r"|stream stalled"
        r"|did not (?:finish|respond|complete) (?:with)?in|no response (?:after|within|for) \d",
    ),
    (
        "network",
        _any(
            _near(
                r"(?:connection|socket|websocket|network)\b",
                r"error|refused|reset|abort|closed|lost|fail|termina|broken|drop|interrupt|unreach",
                20,
            ),
            r"\be(?:conn\w+|notfound|ai.again|host(?:unreach|down)|net(?:unreach|reset|down)"
            r"|pipe)\b"
            r"|socket hang up|fetch failed|failed to fetch|network is down|getaddrinfo|nodename nor"
            r"|(?:resolve|unknown|no such|no route to) host|name resolution|service not known"
            rf"|{_CANNOT} (?:connect|establish|reach)|disconnected|error sending request|hung up"
            r"|broken pipe|\b(?:ssl|tls|dns|x509)\b|certificate|upstream connect|unexpected eof"
            r"|premature(?:ly)? (?:close|end)|other side closed|incomplete (?:chunked|read)"
            r"|empty reply from server|: eof$|transfer closed|dial tcp|typeerror: terminated"
            r"|^terminated$|proxy error"
            r"|stream (?:was )?(?:error|closed|aborted|interrupted|ended (?:before|without|unexp))",
        ),
    ),
    (
        "overloaded",
        r"overloaded(?! [^\w\s(-]| (?:function|method|operator))|code = unavailable"
        r"|temporarily unable"
        r"|(?:at|over|insufficient|no|out of) capacity|capacity (?:exceeded|constraint|unavailable)"
        r"|(?:high|heavy) (?:demand|load|traffic)|(?:service|temporarily|currently)[ _]unavailable"
        r"|internal[ _](?:server[ _])?error|bad gateway|server_error|no healthy upstream"
        r"|(?:server|service|system|api) (?:is )?(?:too )?(?:busy|down)\b"
        r"|server (?:had an |encountered an |side )?error|under maintenance|no (?:\w+ )?slots?\b"
        r"|(?:model is|currently) (?:loading|not ready)|(?<!error )loading model"
        r"|error occurred (?:on (?:the|our) \w+|while processing (?:your|the) (?:request"
        r"|response))",
    ),
    (
        "tool_error",
        r"^(?!error|warning|fatal)[a-z][\w-]{1,15}: (?:invalid|cannot|missing|unknown|illegal"
        r"|failed to|you must)|error response from daemon|--help\b",
    ),
    ("rate_limit", r"rate[ -]limit|rate_limit_error|resource[ _](?:has been )?exhausted"),
    (
        "bad_request",
        _any(
            _near(
                _REQUEST_PART,
                rf"{_WRONG}|must\b|cannot\b|should\b|unsupported|not (?:supported|allowed)|required"
                r"|(?:un)?expected|unknown|missing|too (?:large|many|big)|exceed|valid\b"
                r"|deprecated",
                50,
            ),
            r"bad request|invalid[ _](?:request|argument\b|'|value for|type for|json)|^messages\.\d"
            r"|unsupported[ _]value|(?:does not|doesn't) support|not supported|only supports?\b"
            r"|unrecognized request|unknown name|max(?:imum)?[ _](?:\w+[ _])?tokens"
            r"|must (?:alternate|be (?:followed by|less than|between|one of))"
            r"|extra inputs are not|tool_(?:use|result|call_id)",
        ),
    ),
    (
        "tool_error",
        r"unrecognized (?:arguments|option)|(?:unknown|invalid|illegal) (?:option|flag|switch"
        r"|(?:sub)?command|revision)|unexpected argument|^usage: |no such (?:option|remote)"
        r"|^(?:sed|awk|grep|rg|jq|find|cat|ls|cd|cp|mv|rm|tar|mkdir|patch|xargs|fatal): "
        r"|not a git (?:repo|command)|missing script|no rule to make target|file does not exist"
        r"|pathspec .{0,80}did not match|^[\w-]+: .{1,200}: (?:no such file|is a directory)",
    ),
    (
        "runtime_error",
        r"panic(?::|ked)|segmentation fault|sig(?:segv|abrt)|core dumped|null ?pointer|nil pointer"
        r"|stack overflow|out of (?:range|bounds)|(?:division|divide) by (?:zero|0)"
        r"|terminate called|(?:unhandled|uncaught) |call stack size|deadlock|sanitizer:"
        r"|double free|bus error|floating point exception|illegal instruction|^traceback \(most"
        r"|undefined value|unbound variable| at \S+ line \d+\.$",
    ),
)
