"""Which kind of question it is, and the words in it that describe objects. The reader takes those from here."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import singular
from atres_ros.language.tagger import tag
from atres_ros.room_qa.rewording import BE, RELATION, ROOM, WHAT, reworded

# Plans, reasons, the past, comparisons, stated distances, two questions in one, choices and counts of no objects.
BEYOND = re.compile(
    r"\b(?:should|could|would|will|might|must|why|was|were|did|fits?|enough|same|different|made|used|best|need"
    r"|(?<!more )(?<!fewer )(?<!other )than|(?<!is there )(?<!are there )(?:more|fewer)"
    r"|can (?:be|sit|stand|hold|go)|(?:and|or) (?:what|where|how|is there|are there)"
    r"|(?:\d+|one|two|three|a) ?(?:c?m|met(?:er|re)s?|feet|foot|ft)"
    r"|^(?:which (?:one )?(?:is|are)|what is (?!under|over)(?:the )?\w+(?:er|est)) .*\bor"
    r"|^how many (?:color|sizes|shapes)"
    r"|^(?:how many|is there|are there) .+ (?:(?:each|every)(?! other| side| end)|per))\b"
)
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
        ("side", rf"where {BE} (?P<it>.+?) (?:relative|in relation|with respect|compared) to (?P<other>.+)"),
        ("use", r"where can (?:i|we) (?!find)(?P<it>.+)"),
        ("where", rf"(?:where(?: (?:can|do) (?:i|we) find)?|(?:in |on )?{WHAT} (?:part|side) of {ROOM}"
                  rf"|(?:what is )?the (?:location|position) of)(?: (?:is|are|does|do))? ?\b(?P<it>.+?)(?: {BE}| at)?"),
        ("where", rf"(?P<it>.+) {BE} (?:located )?where"),
        ("exists", rf"{BE} there (?P<bound>only|exactly|just|at least|at most|more than|fewer than) (?P<it>.+)"),
        ("exists", rf"(?:{BE} there|(?:if|whether) there {BE}"
                   rf"|have you (?:seen|found|got)|(?:do|have) (?:we|i|you) (?:have|got)|does {ROOM} (?:have|contain)"
                   rf"|(?:{BE} )?(?=any|something|a |an )) ?\b(?P<it>.+)"),
        ("exists", r"do(?:es)? (?P<other>.+?) have (?P<it>.+? (?:on|in|under|above|next to|near)) (?:it|them)"),
        ("has", r"do(?:es)? (?P<other>(?:the|my|our) .+?) have (?P<it>.+)"),
        ("whether", rf"(?:{BE}|if|whether) (?P<it>(?:the|my|our|this|that|all|both) .+)"),
        ("what", r"what (?:does|do) (?P<other>.+?) have (?P<it>.+) (?:it|them)"),
        ("kind", rf"{WHAT} (?:kind|type|sort)s? of (?P<it>.+?)(?: {BE}(?: there)?)?"),
        ("count", rf"{WHAT} (?P<it>\w+(?: \w+)?) {BE}(?: there)?"),
        ("other", rf"{WHAT} (?:shape|material|side|direction|way|part|brand|time|room)\b.*"),
        ("what", r"(?:list|name)(?: all)?(?: the)?(?: things| what)? (?P<it>.+)"),
        ("what", rf"{WHAT} (?P<it>.*\b{RELATION} .+?) (?:besides|other than|apart from|except(?: for)?) (?P<but>.+)"),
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
    but: str = ""  # what to leave out of the answer


def form_of(question: str, labels: Collection[str]) -> Form:
    text = reworded(question, labels)
    if not BEYOND.search(text):
        for kind, pattern in FORMS:
            if match := pattern.fullmatch(text):
                return Form(kind, **match.groupdict(""))
    return Form("other")


def halves(words: str, labels: Collection[str]) -> tuple[str, str] | None:
    """Two questions that share words: "chairs and mugs by the door", "on or by the desk", "on the desk or the bed"."""
    tokens = tag(words, labels, RELATIONS)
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
