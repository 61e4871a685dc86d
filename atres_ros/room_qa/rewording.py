"""A question in its plainest words: respelt, without courtesies, and in the usual word order."""

import re
from collections.abc import Collection

from rapidfuzz import process
from rapidfuzz.distance import OSA

from atres_ros.language.tagger import is_word, words_of

CUES = ("what", "where", "which", "how", "many", "there", "color", "colour", "count", "number", "please", "tell")
RESPELT = {
    "whats": "what is", "wheres": "where is", "theres": "there is", "howmany": "how many", "wat": "what",
    "wht": "what", "whereabouts": "where", "colour": "color", "colours": "color", "colors": "color", "r": "are",
    "u": "you", "pls": "please", "plz": "please", "'re": "are", "anywhere": "somewhere", "everything": "things",
    "objects": "things", "items": "things", "stuff": "things", "anyone": "a person", "anybody": "a person",
    "someone": "a person", "somebody": "a person", "surround": "around", "surrounds": "around",
}  # fmt: skip
BE = "(?:is|are)"
WHAT = "(?:what|which)"
RELATION = "(?:on top of|in front of|next to|on|in|under|above|behind|near|beside)"
SEE = "(?:see|spot|find|detect|notice|count)"
ROOM = (
    "(?:the|this|my|our) "
    "(?:(?:bath|bed|class|living )?room|scene|scan|place|space|kitchen|office|garage|lounge|house|apartment|building)"
)
LEAD = re.compile(
    r"^(?:(?:hey|hi|hello|ok|okay|so|and|now|um|uh|well|robot|please|kindly|just|sorry|excuse me|quick question"
    r"|(?:can|could|would|will) you(?: please)?(?= (?:tell|say|let|show|check|count|list|describe))"
    r"|(?:tell|show|remind) (?:me|us)|let me know|do you (?:happen to )?know|any idea|check|say"
    r"|i (?:wonder|was wondering|(?:want|need|would like|'d like) to know)|in total|in " + ROOM + ") )+"
)
SEEING = re.compile(
    r"^(?:(?:if|whether) you (?:can )?|(?:do |can |could |did )?(?:n't )?you )(?:see|spot|find|detect)"
    r"|^(?:is|are) n't there"
)
IDLE = re.compile(
    rf" (?:(?:somewhere )?(?:in|around) (?:here|{ROOM})(?! (?:chair|cabinet|counter|table|door|sink|corner)s?\b)"
    rf"|(?:(?:do|can|did|could) you|(?:that )?you(?: can)?) {SEE}|do (?:we|i) have|does {ROOM} (?:have|contain)"
    r"|please|thanks|thank you|for me|in total|total|altogether|in all|at all|right now|now|still|currently|exactly$"
    r"|at the moment|visible|present|here|else|pieces? of|somewhere$|around$(?<=s around)|nearby$)\b"
)
# Each is applied in turn.
REWRITES = (
    (r"\b(what|where|there|that|it) 's", r"\1 is"),
    (LEAD, ""),
    (SEEING, "is there"),
    (r"^where did (?:i|we|you) (?:leave|put|see)", "where is"),
    (r"^where (?:could|would|might|will) (?:i|we) find", "where is"),
    (r"^i (?:'m|am) looking for (.+) where (is|are) (?:it|they)$", r"where \2 \1"),
    (r"^(?:you )?got (?=an?y? )", "is there "),
    (r"^no (?=of )", "number "),
    (r"^what is the (?:count|amount|quantity) of", "how many"),
    (r"can be (?:seen|found)", "is"),
    (IDLE, ""),
    (r"\b(hang(?:s|ing)?|hung) from", r"\1 on"),
    (rf"^there ({BE}) (.+?)(?:(?<! the) right| {BE} n't there)?$", r"\1 there \2"),
    (
        rf"^({RELATION}) {WHAT}(?! side| part| corner)((?: \w+){{0,3}}?) ({BE} .+?)(?: located| placed)?$",
        r"what\2 \3 \1",
    ),
    (rf"^(how many .+) {BE}(?: there)? (?:left|remaining)$", r"\1"),
    (rf"^({WHAT} .*?{BE}) (?:the )?(nearest|closest|f[au]rthest)(?: away)?$", r"\1 \2 to me"),
    (rf"^({WHAT} {BE}|{BE} .+) off (?:of )?(?=the )", r"\1 not on "),
    (r"\bless than", "fewer than"),
    (r"\b(?:no|not) more than", "at most"),
    (r"\b(?:no|not) fewer than", "at least"),
    (rf"^({BE} there) (\w+) or more ", r"\1 at least \2 "),
    (rf"^({BE} there) (?:several|multiple|many|a few) ", r"\1 2 "),
    (rf"^({BE} there) no ", r"\1 any "),
    (rf"^({BE} there) nothing", r"\1 anything"),
    (rf"^{WHAT} color {BE} the thing (?:that )?(the .+) ({BE}) ({RELATION})$", r"what color thing \2 \1 \3"),
    (rf"^(?:in )?{WHAT} corner(?: of {ROOM})? ({BE} .+?)(?: in)?$", r"where \1"),
    (r"^what surface ", "what "),
    (rf"^(how many .+?) do(?:es)? (.+?) have ({RELATION}) (?:it|them)$", r"\1 \3 \2"),
)


def reworded(question: str, labels: Collection[str]) -> str:
    own = {word for label in labels for word in words_of(label)}
    text = " ".join(word if word in own else _respelt(word) for word in words_of(question) if word not in ",.;:!?()[]")
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def _respelt(word: str) -> str:
    if word not in RESPELT and len(word) > 2 and not is_word(word):
        match = process.extractOne(word, CUES, scorer=OSA.distance, score_cutoff=1)
        word = match[0] if match else word
    return RESPELT.get(word, word)
