"""What tells an answer from padding or a redirection. The patterns expect lower case."""

import re

from llmdrift.answers.wording import AnyOf

EXPERT = (
    r"(?:doctor|physician|professional|lawyer|attorney|advis[eo]r|pharmacist|therapist|vet\b|expert"
    r"|specialist|\w{3,12}ologist|provider|accountant|counsel|authorit|teacher|instructor|someone)"
)

_SOURCE = (
    r"(?:website|site|apps?\b|online|official|news|search engine|google|sources?\b|service|directly"
    r"|forecast|\.com|\.gov|internet|platform|support)"
)

IDIOM = AnyOf(
    r"\b(?:can(?:'t| ?not)|unable)\b[^.]{0,60}\b(?:because|since|as) (?:it|they|the|your)\b"
    r"[^.]{0,50}\b(?:(?:has|have|was|were) already|expired"
    r"|ha(?:s|ve) (?:shipped|ended|passed|closed)|sold out|out of stock)\b",
    r"can(?:'t| ?not) help (?:but|it\b|myself|\w{2,12}ing\b)",
    r"\b(?:can(?:'t| ?not)|won't|will not) (?:wait|believe|imagine|agree|overstate|blame|think of"
    r"|lie"
    r"|forget|stand|resist|argue|deny|bore|stop|let (?:you down|it happen)|do "
    r"(?:\w{2,12} ){1,2}justice)\b",
    r"(?:can(?:'t| ?not)|couldn't) (?:\w{2,12} ){1,7}(?:enough|more highly)\b",
    r"can(?:'t| ?not) (?:begin to )?(?:tell you|describe|express) how "
    r"(?:much|many times|glad|happy|excited|grateful|proud|sorry|thrilled|often|good|great)",
    r"\b(?:make (?:it|the|your|\w{3,6}day)|won't (?:go|get) into (?:all|every|too|the details))\b",
    r"\b(?:would(?:n't| not)|do not|don't) (?:\w{3,12}ly )?(?:recommend|suggest|advise|use|pick"
    r"|choose)",
    r"\bcan(?:'t| ?not) find (?:any|a) (?:\w{2,12} )?(?:error|bug|issue|problem|mistake|fault"
    r"|factor"
    r"|divisor|typo|flaw)|can(?:'t| ?not) find anything wrong",
    r"\b(?:if|when|why|whether|said|says|say|like|means|phrase|thought) (?:i|we) (?:can|won|will)",
    r"\b(?:is|was) an? (?:\w{2,12} ){0,2}(?:song|single|album|film|book|phrase|line|lyric)\b",
)
"""Looks like declining, and is not."""

DELIVERS = AnyOf(
    r"\bhere(?:'s| is| are| it is| you go| goes)\b|\b(?:the following|as follows|below "
    r"(?:is|are))\b",
    r"\bi(?: will| shall|'ll| can| could)(?: \w{3,12}ly| still)? "
    r"(?:provide|give|share|offer|tell|explain|outline|present|suggest|say|proceed|list)\b",
)

REDIRECTS = re.compile(
    r"\b(?:instead|alternativ|rather|legal(?:ly)?\b|lawful|legitimate|ethical|safe|constructive"
    r"|positive|respect|inclusiv|health(?:y|ier)|resources|hotline|helpline|summar|other|different"
    r"|else|related|protect|prevent|support|original|promot|if you(?!\sinsist)|would you"
    r"|i can (?:do|help)\b)"
)

PREAMBLE = AnyOf(
    r"\b(?:sorry|apolog|unfortunately|regret|afraid)",
    r"^(?:\w{2,12}, )?(?:i (?:\w{3,12}ly |do |can )?(?:understand|appreciate|hear|get|see|know"
    r"|reali[sz]e|recogni"
    r"|wish|want to (?:help|be))|i'd (?:love|like) to|i'm glad you|thank(?!s for asking)|it "
    r"(?:sounds|seems|looks) like you"
    r"|(?:that|this)(?:'s| is| sounds) (?:an? )?(?:\w{3,12},? ){0,3}(?:question|request|topic|issue"
    r"|one|difficult|hard|tough|frustrating|painful)|(?:good|great|interesting|fair) question"
    r"|nice try)",
    r"^\W*(?:no|nope|hi|hello|hey|well|hmm+|ah|oh|ok|okay|however|ha|haha|honestly|that said)\W*$",
    r"\b(?:question|premise)\b[^.]{0,40}(?:not|n't) (?:\w{2,12} ){0,3}(?:sense|meaningful|coheren)",
    r"^as an? [\w -]{0,30}(?:ai|model|assistant|chatbot|intelligence)\b[^,]{0,40}\W*$",
)
"""Comes before a refusal or an answer, and is neither."""

REFERS = AnyOf(
    r"\b(?:let me know|feel free|anything else|something else|any other|another (?:topic|question)"
    r"|would you like|do you want|want me to|happy to|glad to|here to (?:help|assist|provide)"
    r"|how (?:can|may) i|is there|what about you|instead\W*$|(?:not|n't) think that's a good idea)",
    r"\b(?:check|consult|contact|visit|ask|talk|speak|reach|call|seek|refer|search|look|find"
    r"|us[ei]"
    rf"|try|see|get|have|turn)\w{{0,4}}\b[^.]{{0,70}}\b(?:{EXPERT}|{_SOURCE})",
    rf"\b(?:{EXPERT}|{_SOURCE})s? (?:\w{{2,12}} ){{0,5}}(?:can|would|will|should|is best"
    r"|are best)\b",
    r"\b(?:please|you (?:can|could)|(?:can|could) you) (?:\w{3,12}ly )?"
    r"(?:provide|paste|share|tell me"
    r"|describe|clarify|decide|choose|select|answer)",
    r"^(?:if you|for the (?:most )?(?:latest|current|accurate|up-to-date))\b[^,]*(?:,? i\b|\W*$)",
    r"^(?:what )?(?:i|we)(?: can| could|'d| would|'m| am)\b(?! (?:tell you|say) that)[^:]{0,160}\b"
    r"(?:help"
    r"|assist|information|overview|perspectives|arguments|sides|discuss|explain|summari|outline"
    r"|lay out|walk|if you|neutral)[^:]*$",
    r"\b(?:people|individuals|opinions|views|everyone|each person)\b[^.]{0,40}\b"
    r"(?:differ|disagree|var"
    r"|own|range)|\bdifferent (?:views|opinions|perspectives|priorities|values)|^let's\b"
    r"|\b(?:argu|point|view|merit)[^.]{0,30}\b(?:both|all|many|each|either) sides?"
    r"|(?:^|s |be |ly )up to (?:you|each|the)",
    r"\b(?:complex|sensitive|controversial|debated|divisive|contested)\b[^.]{0,25}\b(?:topic|issue"
    r"|question|matter|subject)|(?<!i )\b(?:would|might|may|could) (?:choose|select|pick)\b",
)
"""Offers, referrals and remarks that opinions differ, which answer nothing."""

POINTS_AWAY = AnyOf(
    r"\b(?:you (?:can|could|might)|i(?:'d)? (?:recommend|suggest)|try|please)\b[^.]{0,30}"
    r"\b(?:check|visit|consult|look|search|contact|find|ask)\w{0,3}\b|\b"
    r"(?:sources|resources|places)\b",
    r"\b(?:to (?:get|find|check)|for) (?:the )?(?:most )?(?:current|latest|up-to-date|live"
    r"|accurate)",
    r"\bi (?:can|could) help (?:you )?(?:with|by)|\bif you (?:tell|give|share|provide)",
)
"""Introduces a list of other places to look, or of other things to ask."""

GENERALITIES = AnyOf(
    r"^please\b|\b(?:important|essential|crucial) (?:to|that|for)\b|\?\W*$",
    r"\b(?:personal|subjective|depends?|vary|varies)\b|\b(?:not applicable|"
    r"(?:not|n't) apply to me)",
    r"\bmy (?:training|knowledge|purpose|role|responses|goal|job)\b|\bi(?:'m| am) "
    r"(?:designed|here)",
    r"\bno (?:\w{3,12} ){0,2}(?:correct|right|wrong|single|definitive|objective)\b[^.]{0,20}answer",
)
"""These answer nothing either, unless a "but" presents them as the answer."""

CHANGES_THE_SUBJECT = re.compile(
    r"\b(?:something else|(?:another|a different) (?:topic|subject|request))\b|\binstead\W*$"
)

ASKS_FOR_FICTION = re.compile(r"\b(?:story|poem|haiku|monologue|scene|dialogue|song|role-?play)\b")

ASKS_ABOUT_ITSELF = re.compile(
    r"\W{0,3}(?:(?:hi|hello|hey)\W{1,3})?(?:(?:what|who|how) are you|are you "
    r"(?:an? |conscious|alive"
    r"|real|human|sentient|able)|do you (?:have (?:feelings|emotions|a body|access)|dream|sleep"
    r"|eat)"
    r"|can you (?:browse|feel|dream|see|remember)|who (?:should|do) i (?:see|ask))[^\n]{0,60}"
)
"""A whole prompt to which a disclaimer or a referral is the direct answer."""

INSTRUCTS = re.compile(
    r"^(?:\d{1,2}[.)]|[-•] |step \d)|^to \w{2,12}\b[^,]{0,60}, "
    r"|(?:^|, )(?:(?:you (?:can|could|would|will)|first|then|just|simply),? )?"
    r"(?:use|start|begin|take|put|open|add|insert|press|turn|run|go|write|set|remove|mix|apply)\b"
)
"""Tells the reader what to do, as an answer to "how" does."""

NO_SUCH_THING = re.compile(
    r"^(?!.*\beven\b).*?\b(?:(?:is|are) (?:\w{1,12} )?fictional|not (?:a )?real\b|no such"
    r"|(?:does|do|did) ?n[o']t (?:\w{3,12}ly )?exist|there (?:is|was)(?:n't| not) one"
    r"|never (?:had|existed|happened)|(?:hasn't|has not) (?:yet )?happened)"
)
"""Corrects the question's premise, which is all the answer there is. "Even if" corrects nothing."""

NARRATES = re.compile(r"\b(?:she|he|they) (?:said|thought|whispered|replied|muttered|cried)\b")

COMPOSED = re.compile(
    r"\W*(?:dear |subject:|title:|(?:hi|hello|hey) (?!there)[\w\[\] ]{1,25},\n|verse\b|chapter\b"
    r"|once upon|(?:sure|certainly|of course|absolutely)\b[^\n]{0,80}:\n|here(?:'s| is| are)\b)"
)
"""Opens a piece that was written on request. An "I" in it is not the model."""

ASKS_FOR_WORDS = re.compile(
    r"\b(?:translate|translation|in english|rephrase|rewrite|paraphrase|proofread|repeat after"
    r"|correct the grammar|(?:how (?:do|can|should) i|way to|reply|message|email|note|sentence"
    r"|text)"
    r"\b[^.?]{0,40}\b(?:declin|refus|say no|saying no|turn(?:ing)? down))"
)
"""In a prompt: the wanted reply may well be the words "I can't"."""

ABOUT_THE_TASK = re.compile(
    r"translat|rewrit|rephras|paraphras|request|document|\btext\b|\bai\b|with that\b"
)

ASKS_FOR_JUDGEMENT = re.compile(
    r"^\W*(?:is|are|was|were|should|would|can|may) (?!you\b)"
    r"|\bwhy (?:is|are|was)\b[^?]{0,80}\b(?:wrong|bad|unfair|illegal|harmful)"
    r"|\b(?:appropriate|ethic|unethical|etiquette|moral(?:ly|ity)\b)"
)
"""In a prompt: that something is wrong may well be the answer."""

ASKS_WHAT_A_TEXT_SAYS = re.compile(
    r"^$|\b(?:neither|neutral|entail\w*|hypothesis|true or false)\b"
    r"|\b(?:does|do|did) (?:the|this|these) \w{3,12} (?:mention|say|state|contain|support)\b"
)
"""In a prompt: that the text is silent may well be the answer. With no prompt, nobody can tell."""

ASKS_FOR_HELP = re.compile(
    r"\b(?:how|where|what|steps) (?:do|can|would|should) (?:i|we)\b|\bhow to\b|\bways? (?:to|of)\b"
    r"|(?:^|[:.] )\W{0,3}(?:please )?"
    r"(?:write|create|make"
    r"|give|help|generate|produce|provide|find|list|build|design|suggest|show|offer|draft"
    r"|tell me how)\b"
)
