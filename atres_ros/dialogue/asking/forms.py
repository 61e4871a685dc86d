"""Which kind of question it is, and the words in it that describe objects. The reader takes those from here."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from atres_ros.language.nouns import singular
from atres_ros.language.tagger import is_word, tag, words_of

CUES = ("what", "where", "which", "how", "many", "there", "color", "colour", "count", "number", "please", "tell")
RESPELT = {
    "whats": "what is", "wheres": "where is", "theres": "there is", "howmany": "how many", "wat": "what",
    "wht": "what", "whereabouts": "where", "colour": "color", "colours": "color", "colors": "color", "r": "are",
    "u": "you", "pls": "please", "plz": "please", "'re": "are", "anywhere": "somewhere", "everything": "things",
    "objects": "things", "items": "things", "stuff": "things", "anyone": "a person", "anybody": "a person",
    "someone": "a person", "somebody": "a person", "surround": "around", "surrounds": "around",
}  # fmt: skip
BE = "(?:is|are)"
SEE = "(?:see|spot|find|detect|notice|count)"
ROOM = "(?:the|this|my|our) (?:(?:bath|bed|class|living )?room|scene|scan|place|space|kitchen|office|garage|lounge)"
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
    r"|please|thanks|thank you|for me|in total|total|altogether|in all|at all|right now|now|currently|exactly$"
    r"|at the moment|visible|present|here|else|pieces? of|somewhere$|around$(?<=s around)|nearby$)\b"
)
FRONTED = re.compile(rf"^((?:on|under|above|behind|near|beside|next to|in front of|on top of)) what ({BE} .+)")
# Plans, reasons, the past, comparisons, stated distances and two questions in one.
BEYOND = re.compile(
    r"\b(?:should|could|would|will|might|must|why|was|were|did|fits?|enough|same|different|made|used|best|need"
    r"|(?<!more )(?<!fewer )than|(?<!is there )(?<!are there )(?:more|fewer)"
    r"|can (?:be|sit|stand|hold|go)|(?:and|or) (?:what|where|how|is there|are there)"
    r"|(?:\d+|one|two|three|a) ?(?:c?m|met(?:er|re)s?|feet|foot|ft))\b"
)
WHAT = "(?:what|which)"
# The first that matches wins. `it` describes what is asked about, `other` a second thing, and `sort` what is sought.
FORMS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("inventory", rf"(?:{WHAT}(?: things)?(?: {BE})?(?: there| around(?: you| me)?)?|describe(?: {ROOM}| what)?)"),
        ("inventory", r"list(?: all)?(?: the)? things"),
        ("parts", r"how many (?P<it>.+?) do(?:es)? (?P<other>.+) (?:have|contain)"),
        ("count", r"(?:how many|(?:what is )?(?:the )?number of|count(?: how many| the number of)?) (?P<it>.+)"),
        ("color", rf"(?:{WHAT} {BE} )?(?:the )?color of (?P<it>.+)"),
        ("color", rf"{WHAT} color (?:(?:is|are|does|do|has) )?(?P<it>.+?)(?: {BE}| have)?"),
        ("color", rf"(?P<it>.+) (?:is|are|has|have) {WHAT} color"),
        ("distance", rf"how (?:far|close|near)(?: away)? {BE} (?P<it>.+?) (?:away from|from|to) (?P<other>.+)"),
        ("distance", r"(?:what is the distance|how far is it) (?:between|from) (?P<it>.+?) (?:and|to) (?P<other>.+)"),
        ("distance", rf"how far apart {BE} (?P<it>.+?) and (?P<other>.+)"),
        ("height", rf"(?:how tall|what is the height of)(?: {BE})? (?P<it>.+?)(?: {BE})?"),
        ("size", rf"(?:how (?:big|large|small|wide|long)|what size|what {BE} the (?:size|width|length|dimensions) of)"
                 rf"(?: {BE})? (?P<it>.+?)(?: {BE})?"),
        ("side", rf"(?:(?:on|to|at) )?{WHAT} side of (?!{ROOM} {BE})(?P<other>.+?) {BE} (?P<it>.+?)(?: on)?"),
        ("use", r"where can (?:i|we) (?!find)(?P<it>.+)"),
        ("where", rf"(?:where(?: (?:can|do) (?:i|we) find)?|(?:in |on )?{WHAT} (?:part|side) of {ROOM}"
                  rf"|(?:what is )?the (?:location|position) of)(?: (?:is|are|does|do))? ?\b(?P<it>.+?)(?: {BE}| at)?"),
        ("where", rf"(?P<it>.+) {BE} (?:located )?where"),
        ("exists", rf"{BE} there (?P<bound>only|exactly|just|at least|at most|more than|fewer than) (?P<it>.+)"),
        ("exists", rf"(?:{BE} there|(?:if|whether) there {BE}"
                   rf"|have you (?:seen|found|got)|(?:do|have) (?:we|i|you) (?:have|got)|does {ROOM} (?:have|contain)"
                   rf"|(?:{BE} )?(?=any|something|a |an )) ?\b(?P<it>.+)"),
        ("exists", r"do(?:es)? (?P<other>.+?) have (?P<it>.+? (?:on|in|under|above|next to|near)) (?:it|them)"),
        ("whether", rf"(?:{BE}|if|whether) (?P<it>(?:the|my|our|this|that|all|both) .+)"),
        ("what", r"what (?:does|do) (?P<other>.+?) have (?P<it>.+) (?:it|them)"),
        ("kind", rf"{WHAT} (?:kind|type|sort)s? of (?P<it>.+?)(?: {BE}(?: there)?)?"),
        ("count", rf"{WHAT} (?P<it>\w+(?: \w+)?) {BE}(?: there)?"),
        ("other", rf"{WHAT} (?:shape|material|side|direction|way|part|brand|time|room)\b.*"),
        ("what", r"(?:list|name)(?: all)?(?: the)?(?: things| what)? (?P<it>.+)"),
        ("what", rf"{WHAT} (?P<it>.+)"),
        ("what", rf"(?P<it>(?:to|on|in|at|next|under|above|behind|near|beside)\b.+) {BE} what"),
        ("what", rf"(?P<it>.+) {WHAT}(?: (?:other )?(?P<sort>\w+))?"),
    )
]  # fmt: skip


@dataclass(frozen=True)
class Form:
    kind: str
    it: str = ""
    other: str = ""
    sort: str = ""
    bound: str = ""  # such as "more than", before a number


def form_of(question: str, labels: Collection[str]) -> Form:
    own = {word for label in labels for word in words_of(label)}
    words = [word if word in own else _respelt(word) for word in words_of(question) if word not in ",.;:!?()[]"]
    text = re.sub(r"\b(what|where|there|that|it) 's", r"\1 is", " ".join(words))
    text = SEEING.sub("is there", LEAD.sub("", text))
    text = re.sub(r"^where did (?:i|we|you) (?:leave|put|see)", "where is", text)
    text = IDLE.sub("", re.sub(r"can be (?:seen|found)", "is", text))
    text = FRONTED.sub(r"what \2 \1", text)
    if not BEYOND.search(text):
        for kind, pattern in FORMS:
            if match := pattern.fullmatch(text):
                return Form(kind, **match.groupdict(""))
    return Form("other")


def halves(words: str, labels: Collection[str]) -> tuple[str, str] | None:
    """Two questions that share words: "chairs and mugs by the door", "on or by the desk", "on the desk or the bed"."""
    tokens = tag(words, labels)
    kinds, said = [token.kind for token in tokens], [token.text for token in tokens]
    end = next((n for n, kind in enumerate(kinds) if kind in ("relation", "be", "to", "that")), len(kinds))
    for n in range(1, len(kinds)):
        after = n + (kinds[n] == "and")
        is_list = kinds[n] == "and" or (kinds[n] == "noun" and said[n - 1] != singular(said[n - 1]))
        if not is_list or after == len(kinds):
            continue
        if kinds[n - 1] == "noun" and after < end:
            return " ".join(said[:n] + said[end:]), " ".join(said[after:])
        if kinds[n - 1] == kinds[after] == "relation":
            return " ".join(said[:n] + said[after + 1 :]), " ".join(said[: n - 1] + said[after:])
        links = [m for m, kind in enumerate(kinds) if kind in ("relation", "of", "to", "place")]
        is_last = len(links) == 1 and links[0] < n < after and tokens[links[0]].value != "between"
        if is_last and kinds[n - 1] == kinds[-1] == "noun" and "be" not in kinds[n:]:
            return " ".join(said[:n]), " ".join(said[: links[0] + 1] + said[after:])
    return None


def stranded(words: str, labels: Collection[str]) -> tuple[str, str] | None:
    """Split "the mug to the left of" into the thing and the relation that is left hanging."""
    tokens = tag(words, labels)
    while tokens and tokens[-1].kind == "filler":
        tokens.pop()
    start = len(tokens) - 1
    while start > 0 and tokens[start].kind in ("to", "of", "from", "side"):
        start -= 1
    if start < 1 or not (
        tokens[start].kind in ("relation", "view") or (tokens[start].kind == "place" and tokens[start + 1 :])
    ):
        return None
    thing, relation = (" ".join(token.text for token in part) for part in (tokens[:start], tokens[start:]))
    return re.sub(r"( (to|on|at|in))?( the)?$", "", thing) if tokens[start].kind == "place" else thing, relation


def _respelt(word: str) -> str:
    if word not in RESPELT and len(word) > 2 and not is_word(word):
        match = process.extractOne(word, CUES, scorer=OSA.distance, score_cutoff=1)
        word = match[0] if match else word
    return RESPELT.get(word, word)
