"""The English words and phrases that the offline scorer's rules go by. All in lower case."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class Phrases:
    """A pattern that is tried only on text that has one of its key words, which is far quicker."""

    def __init__(self, keys: str, pattern: str) -> None:
        self._keys, self._pattern = _set(keys), re.compile(pattern)

    def within(self, text: str, said: frozenset[str]) -> bool:
        return not self._keys.isdisjoint(said) and bool(self._pattern.search(text))


FUNCTION = _set(
    """a about after all also an and any are as at be been before being between both but by can did do does
    during each for from had has have how however i if in into is it its may more most no not of on only or
    other our over should so some such than that the their them then there these they this those to under
    was we were what when where whether which while who will with would you your"""
)
HEDGES = _set(
    """apparently appear appeared appears arguably assume assumed believe believed believes conceivably could
    doubt guess hope hoped hopefully hopes hypothesis hypothesise hypothesised hypothesize hypothesized
    imply implying may maybe might perhaps plausible possibility possible possibly postulate postulated
    potentially presumably presumed probable probably propose proposed putative reportedly rumoured seem
    seemed seemingly seems speculate speculated suggest suggested suggesting suggestive suggests supposedly
    suspect think thinks thought uncertain unclear unknown unlikely unsure whether would"""
)
HEDGE_PHRASE = Phrases(
    "likely indicate indicates indicating known clear",
    r"\b(?<!more )(?<!less )(?<!as )(?<!most )likely\b|\bindicat\w+ that\b|\bnot (?:known|clear)\b",
)
GRADE = Phrases(
    "probably likely certainty quality little",
    r"\b(?:probably|likely) (?:\w+ly |does not |do not |also )?(?:reduce|increase|decrease|improve|lower|raise|prevent"
    r"|result|lead|make|cause|shorten|prolong|ha(?:s|ve) (?:little|no)|(?:more|less) effective)"
    r"|\b(?:low|moderate|high)[- ](?:certainty|quality)|\blittle (?:to|or) no\b",
)
# Sentences that have a finding's words and figures, and report none: how groups began, and how they were tested.
BASELINE = Phrases(
    "baseline characteristics demographic demographics age",
    r"(?:baseline|demographic|patients?'?|participants?'?) (?:\w+ (?:and \w+ )?)?characteristics|demographic"
    r"|^at baseline,? (?!and|to)|\bage\b.{0,30}\b(?:sex|gender)\b|\b(?:sex|gender)\b.{0,30}\bage\b"
    r"|(?:similar|comparable|balanced|differ\w*|groups) (?:\w+ )?at baseline(?! and| or|, (?:but|\d))",
)
# A result that allows for how groups began is a result.
ADJUSTED = _set("adjusted adjusting adjustment controlling independent independently irrespective regardless")
METHOD = Phrases(
    "considered regarded set defined deemed taken accepted power detect test tests",
    r"(?:considered|regarded|deemed|taken|accepted) (?:\w+ ){0,4}significan"
    r"|significance (?:\w+ ){0,2}(?:set|defined|accepted)"
    r"|\d ?% power|power of|to detect an? |tests? w(?:as|ere) (?:used|applied|performed)",
)
# Stories, advice and plans.
PERSONAL = _set(
    """i'd i'll i'm i've my myself you you'll you're you've your yourself please should must ought
    will"""
)
COMPARISONS = _set(
    """better compared comparable comparing comparison differ differed difference differences fewer greater
    higher inferior larger less longer lower noninferior shorter significant significantly similar smaller
    superior than versus vs worse"""
)
FINDINGS = _set(
    """associated caused causes correlated cut cuts decrease decreased decreases doubled fell halved improve
    improved improvement improves increase increased increases induced induces inhibited inhibits lowered
    lowers occurred prevented prevents raised raises reduce reduced reduces reduction resulted rose"""
)
DESIGN = _set(
    """allocated assigned blind blinded cohort controlled crossover meta multicenter multicentre placebo
    prospective quasi random randomised randomized randomly rct rcts retrospective"""
)
POPULATIONS = _set("adults arm arms children group groups infants men participants patients subjects women")
PAST = _set("did had was were")
VERBS = (
    _set(
        """are be been can did do does found gave had has have is led made met saw show shown shows
        took underwent was were"""
    )
    | FINDINGS
)
# The words of a result that say nothing of what was measured, or of what was tried.
STOCK = (
    COMPARISONS
    | VERBS
    | POPULATIONS
    | DESIGN
    | _set(
        """again among analysis average baseline change changed changes ci clearly clinically confidence considerably
        considered consistently control controls data demonstrated detected effect effects experimental fig figure
        finding findings follow furthermore greatly here highly hr indeed intervention interval level levels markedly
        md mean measure measured measures median moreover much n neither nor noted number numbers observed odds one
        outcome outcomes overall p primary rate rates ratio reached relative remained respectively result results
        revealed risk rr score scores sd secondary seen showed significance slightly something statistical
        statistically strongly study substantial substantially table thing things those three time total treated
        treatment treatments trend trial two up value values very within"""
    )
)
VERB_FORM = re.compile(r"[a-z]{2}ed\b|[a-z]{3}(?:[aiu]tes|[iy][sz]es|[cdlnrt]ts|nds|ins|[cdkrv]es|[ao]ys)\b")

AIM = Phrases(
    "aim aims aimed objective objectives purpose goal goals sought seek seeks want wanted set intended",
    r"^(?:\S+ ){0,6}?(?:(?:aims?|objectives?|purposes?|goals?) (?:\S+ ){0,7}?(?:is|was|are|were) to "
    r"|(?:aim|aims|aimed|sought|seeks?|wanted|want|set out|intended) to )",
)
BOILERPLATE = Phrases(
    """copyright rights http https www com org edu click subscribe newsletter cookies funded grant grants
    interest registration registered identifier supplementary further future needed""",
    r"copyright|all rights reserved|https?:|www\.|\w@\w|click here|subscribe|newsletter|use cookies|funded by"
    r"|supported by (?:a )?grant|conflicts? of interest|trial registration|registered (?:at|with|on)"
    r"|gov,? identifier|supplementary material|(?:further|future) (?:research|stud|trials)|(?:is|are) needed",
)
# The rest read the text as written.
CITATION = re.compile(r"[;:](?:(?<=\d{4};)\s?\d+\s?[:(]|(?<=\d\):)\s?e?\d+-|(?<=(?i:doi):)|(?<=PMID:))")
AUTHORS = re.compile(
    r"(?:\[?\d{1,3}[\].]\s*)?(?:(?:[A-Z][\w'-]{1,30},?\s+(?:[A-Z]\.?\s?){1,3}[,;]?\s*(?:(?:&|and)\s+)?){1,30}+"
    r"(?:et\s+al\.?\s*)?)?(?:\(\d{4}\)\.?)?"
)
ANECDOTE = Phrases(
    "i me he she",
    r"(?<![a-z] )(?<![(\w-])I [a-z]|\b(?:and|but|when|that|so|after|since|because) I "
    r"|\bme\b|\b(?:[Ss]he|[Hh]e) (?:said|says|told|felt|recall|remember|swears)",
)

# The commonest words of other languages in Latin script, none of them English.
FOREIGN = _set(
    """af aux av avec bei bir che con da dan dans das de dei del della dengan der des di dos du een ein eine
    el em est het ile ist ja jest la las le les los mit na nie och og ohne olarak oraz para por pour que se
    sie się und un una une untuk van ve von voor werd wurde wurden yang zu"""
)
# English words that other languages use too.
SHARED = _set("a also an as at be do for i in is no on so to was we will")
