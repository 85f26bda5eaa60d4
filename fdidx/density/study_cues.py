"""The wording that shows what kind of study a text reports. Patterns read lower-case words with single spaces."""

from fdidx.density.lexicon import Phrases

_RANDOM = "random randomly randomized randomised randomization randomisation rct"
_RANDOMISED = r"(?<!non )(?<!quasi )\brandomi[sz]ed"
_REVIEW = r"\bsystem(?:at)?ic (?:\w+ ){0,2}(?:review|overview)\b|\bmeta ?(?:analy[st]|regression)"


def _any_of(words: str) -> Phrases:
    return Phrases(words, "")


KEY_WORDS = frozenset(
    f"{_RANDOM} blind blinded placebo systematic systematically meta metaanalysis search searched cochrane".split()
)
"""A text with none of these is no trial or review that can be told."""
TITLE = {
    "randomised": Phrases(_RANDOM, rf"{_RANDOMISED}|\brct\b"),
    "trial": Phrases("trial controlled blind", r"\btrial\b|controlled|blind"),
    "review": Phrases("systematic systemic meta metaanalysis", _REVIEW),
    "any review": _any_of("review overview"),
    "case": _any_of("case cases"),
}
TEXT = {
    "allocated": Phrases(
        _RANDOM,
        r"random(?:ly (?:\w+ )?(?:assign|allocat|divid|distribut|receiv)|i[sz]ed (?:\w+ ){0,2}(?:to|into)\b"
        r"|(?:i[sz]ed)?(?:(?<=were randomi.ed)|(?<=we randomi.ed)| allocation| assignment)"
        r"|i[sz]ation(?<!mendelian randomi.ation))"
        r"|(?:assigned|allocated|divided) (?:randomly|at random)",
    ),
    "one trial": Phrases(_RANDOM, rf"{_RANDOMISED} (?:\w+ ){{0,8}}?(?:trial|study|design|experiment)\b"),
    "randomised": Phrases(_RANDOM, rf"{_RANDOMISED}|\brct\b"),
    "many trials": Phrases(
        "trials studies rcts", r"(?:randomi[sz]ed|controlled) (?:clinical )?(?:trials|studies)|rcts"
    ),
    "a trial is needed": Phrases(
        _RANDOM,
        r"(?:need|warrant|future|further|larger|later|conclusions?)\w* (?:\w+ ){0,5}randomi"
        r"|randomi[sz]ed (?:\w+ ){0,5}(?:needed|warranted|required|would|should)",
    ),
    "not randomised": Phrases(
        "non nonrandomized nonrandomised quasi retrospective retrospectively uncontrolled observational open",
        r"non ?random|quasi|retrospective|uncontrolled|observational|open (?:trial|study|pilot)",
    ),
    "blinded": Phrases("blind blinded masked", r"(?:double|single|triple|assessor|rater) (?:blind|masked)"),
    "placebo": _any_of("placebo"),
    "crossover": Phrases("crossover cross", r"cross ?over"),
    "arms": Phrases("group groups arm arms", r"(?:intervention|treatment|experimental|placebo|two) (?:group|arm)"),
    "outcome": Phrases("primary main", r"(?:primary|main) (?:outcome|end ?point|efficacy)"),
    "a review": Phrases(
        "systematic systemic systematically", r"system(?:at)?ic(?:ally)? (?:\w+ ){0,2}(?:review|search)"
    ),
    "meta-analysis": Phrases("meta metaanalysis", r"\bmeta ?(?:analy(?:sis|tic|[sz]ed)|regression)"),
    "searched": Phrases(
        "searched search searches", r"searched|(?:literature|electronic|database) search|search (?:was|of|strat)"
    ),
    "databases": _any_of("medline pubmed embase cinahl psycinfo scopus cochrane"),
    "studies included": Phrases(
        "studies trials articles papers rcts",
        r"(?:studies|trials|articles|papers|rcts) (?:\w+ ){0,5}(?:included|met|identified|eligible)"
        r"|(?:included|identified|eligible) (?:\w+ ){0,3}(?:studies|trials|articles|papers|rcts)",
    ),
    "pooled": _any_of("pooled heterogeneity prisma prospero"),
    "will": _any_of("will"),
    "animals": _any_of("rat rats mouse mice animal animals vitro cells"),
}

# What follows rules a text out, whatever the model says.
NOT_A_REPORT = Phrases(
    "protocol rationale design plan comment commentary letter reply editorial",
    r"(?:study|trial|review|research) protocol|^protocol|protocol$|^design of |analysis plan"
    r"|protocol (?:for|of) (?:an?|the) (?:(?!an? )\w+ ){0,12}(?:trial|study|review|rct)"
    r"|rationale (?:and )?design|design (?:and )?(?:rationale|methods|baseline)"
    r"|^(?:comment|commentary|letter|reply|editorial) (?:on|to|re)\b",
)
"""In a title."""
PLANNED = Phrases(
    "will protocol plan",
    r"will (?:\w+ )?be (?:\w+ )?(?:random|recruit|enrol|assigned|allocated|searched)|primary outcomes? will"
    r"|we (?:will|plan to) (?:\w+ )?(?:random|recruit|enrol|search)|this (?:is a )?protocol (?:for|descr|outl)",
)
ANIMALS = frozenset(
    """animals baboons beagles broilers bulls calves canine cats cattle chickens cows dogs ewes foals gilts goats
    hamsters heifers hens horses lambs macaques mares mice minipigs monkeys mouse murine piglets pigs rabbit rabbits
    rat rats rodents sheep sows steers swine zebrafish""".split()
)
PEOPLE = frozenset(
    """adolescents adults babies children infants men neonates newborns participants patients people students subjects
    volunteers women""".split()
)
FOR_LAY_READERS = Phrases(
    """said says told researchers scientists published you your according new wanted messages plain what reuters
    prnewswire healthday announced""",
    r" (?:said|says|you|your|scientists|reuters|prnewswire|healthday) |(?<!were)(?<!was)(?<!not)(?<!being) told "
    r"| (?:the|by) researchers (?!were|who)| researchers (?:\w+ )?(?:found|report|say|at|from|randomly|assigned|gave)"
    r"| published (?:today|this|in the journal|online (?!before|between|from|since|until))|announced (?:today|that)"
    r"| according to (?:a|new|the) (?:new )?(?:study|research|trial)| new (?:study|research|trial) (?:\w+ )?\w+s "
    r"| we wanted to| key messages| plain language summary| what (?:did|does|was studied|is the aim)",
)
OF_OTHER_STUDIES = Phrases(
    "review found included identified",
    r" (?:this|the|our) (?:\w+ )?review (?!board|comm)| review (?:authors|of (?:\w+ ){0,3}(?:trials|studies))"
    r"| we (?:found|included|identified) (?:only )?(?:\d+|no|one|two|three|four|five) (?:\w+ ){0,3}(?:trial|stud)",
)
ONE_TRIAL = TEXT["one trial"]
"""In a title, this settles it."""
# The headings that Cochrane prescribes for an abstract, and its own turns of phrase.
COCHRANE = (
    "selection criteria",
    "data collection and analysis",
    "main results",
    "s conclusions",
    "authors conclusions",
    "search methods",
    "review authors",
    "cochrane review",
    "by cochrane",
    "specialised register",
    "trials register",
)
