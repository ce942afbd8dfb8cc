"""The verdicts on Table 1."""

from beliefkit_compare import Comparison
from beliefkit_studies._applicability._matrix import (
    BAD,
    BLOCKED_GIBBS,
    BP,
    CUT,
    DETERMINISTIC,
    ENCODED,
    ENCODED_TREE,
    FACTORS,
    FERROMAGNET,
    FIELDS,
    GBP,
    GIBBS,
    GLS,
    KINDS,
    MEAN_FIELD,
    PAIRWISE,
    POTTS,
    PUBLISHED,
    SAMPLERS,
    SWENDSEN_WANG,
    TREE,
    WOLFF,
    Matrix,
)
from beliefkit_studies._findings import Claim, Verdict, verdict_of
from beliefkit_studies._numbers import capitalised, listed, short


def _takes(matrix: Matrix, label: str) -> str:
    return f"{len(matrix.taken(label))} of the {len(KINDS)} kinds"


def _takes_all(matrix: Matrix, label: str) -> bool:
    return len(matrix.taken(label)) == len(KINDS)


def _optimal(best: Matrix, label: str) -> str:
    found = [each for kind in KINDS for each in best.optima(label, kind)]
    return f"{sum(found)} of {len(found)}"


def propagation(marginals: Matrix, best: Matrix) -> Claim:
    return Claim(
        published="BP and GBP give marginals and MAP assignments, for any potentials.",
        measured=" ".join(
            f"{capitalised(label)} takes {_takes(marginals, label)} for marginals and "
            f"{len(best.taken(label))} for MAP, and is optimal on {_optimal(best, label)} "
            "instances."
            for label in (BP, GBP)
        ),
        verdict=verdict_of(*(_takes_all(m, each) for m in (marginals, best) for each in (BP, GBP))),
        rule="holds if neither refuses any model, for either task.",
    )


def mean_field_tasks(marginals: Matrix, best: Matrix) -> Claim:
    return Claim(
        published="Mean field gives marginals only, in theory for any potentials.",
        measured=f"It takes {_takes(marginals, MEAN_FIELD)} for marginals, and "
        f"{len(best.taken(MEAN_FIELD))} for MAP.",
        verdict=verdict_of(_takes_all(marginals, MEAN_FIELD), not best.taken(MEAN_FIELD)),
        rule="holds if it takes every kind for marginals, and none for MAP.",
    )


def _spoiled(marginals: Matrix, label: str, kind: str, control: str) -> bool:
    error = marginals.error(label, kind)
    return error > BAD and error > marginals.error(label, control)


def mean_field_on_mega_nodes(marginals: Matrix) -> Claim:
    trees = marginals.cell(MEAN_FIELD, ENCODED_TREE)
    converged = sum(run.status in ("converged", "exact") for run in trees)
    error = {kind: short(marginals.error(MEAN_FIELD, kind)) for kind in KINDS}
    return Claim(
        published="Mean field fails badly on mega-nodes, and does not even converge on those of a "
        "tree with three variables and two factors.",
        measured=f"Mega-nodes take its largest error from {error[FACTORS]} to {error[ENCODED]} on "
        f"the factor graphs, and from {error[TREE]} to {error[ENCODED_TREE]} on the trees. It "
        f"converges on {converged} of {len(trees)} converted trees.",
        verdict=verdict_of(
            _spoiled(marginals, MEAN_FIELD, ENCODED, FACTORS),
            _spoiled(marginals, MEAN_FIELD, ENCODED_TREE, TREE),
            converged < len(trees),
        ),
        rule=f"holds if on both kinds mega-nodes raise the error, to above {BAD}, and on some "
        "tree it does not converge; partly if some of that is so.",
    )


def gibbs_sticks(marginals: Matrix) -> Claim:
    plain, blocked = (
        [short(marginals.error(label, kind)) for kind in (FACTORS, ENCODED, DETERMINISTIC)]
        for label in (GIBBS, BLOCKED_GIBBS)
    )
    return Claim(
        published="Deterministic constraints are a problem for Gibbs sampling, and on mega-nodes "
        "it is stuck for ever.",
        measured=f"Its largest error is {plain[0]} on the factor graphs, {plain[1]} on their "
        f"mega-nodes, and {plain[2]} on the Bayesian networks. With blocks, they are "
        f"{listed(blocked)}.",
        verdict=verdict_of(
            *(_spoiled(marginals, GIBBS, kind, FACTORS) for kind in (ENCODED, DETERMINISTIC))
        ),
        rule=f"holds if on both deterministic kinds the plain sampler's error is above {BAD}, and "
        "above that on positive tables.",
    )


def cluster_samplers(marginals: Matrix) -> Claim:
    labels = SWENDSEN_WANG, WOLFF
    taken = list(dict.fromkeys(kind for label in labels for kind in marginals.taken(label)))
    errors = [marginals.error(label, FIELDS) for label in labels]
    return Claim(
        published="Swendsen-Wang and Wolff apply only to spin glasses, and only without local "
        "evidence.",
        measured=f"They take these kinds: {'; '.join(taken) or 'none'}. With local evidence on a "
        f"spin glass, their largest errors are {listed(map(short, errors))}.",
        verdict=verdict_of(not {PAIRWISE, FACTORS, DETERMINISTIC} & {*taken}, min(errors) > BAD),
        rule="holds if they refuse general tables, and with local evidence refuse or err by more "
        f"than {BAD}; partly if one of the two is so.",
    )


def graph_cuts(marginals: Matrix, best: Matrix) -> Claim:
    taken, optima = best.taken(CUT), best.optima(CUT, FERROMAGNET)
    return Claim(
        published="A graph cut gives only MAP assignments, exactly, and needs binary variables "
        "with submodular potentials.",
        measured=f"It takes {_takes(marginals, CUT)} for marginals, and for MAP these: "
        f"{'; '.join(taken) or 'none'}. It is optimal on {sum(optima)} of {len(optima)} "
        "ferromagnets. This engine also takes what a swap of some variables' states makes "
        "submodular, as any binary tree.",
        verdict=verdict_of(
            not marginals.taken(CUT), all(optima), not {FIELDS, POTTS, PAIRWISE, FACTORS} & {*taken}
        ),
        rule="holds if it refuses marginals, solves every ferromagnet, and refuses spin glasses, "
        "more than two states and larger factors.",
    )


def local_search(marginals: Matrix, best: Matrix) -> Claim:
    return Claim(
        published="Stochastic local search gives only MAP assignments, for any potentials.",
        measured=f"Plain GLS+ takes {_takes(best, GLS)} for MAP and {len(marginals.taken(GLS))} "
        f"for marginals. It is optimal on {_optimal(best, GLS)} instances.",
        verdict=verdict_of(_takes_all(best, GLS), not marginals.taken(GLS)),
        rule="holds if it takes every kind for MAP, and none for marginals.",
    )


def samplers_for_map(runs: Comparison) -> Claim:
    search = PUBLISHED[GLS]
    winners = {label: runs.test(search, PUBLISHED[label]).better for label in SAMPLERS}
    beaten = [label for label, winner in winners.items() if winner == search]
    means = {label: runs.mean(PUBLISHED[label]) for label in (GLS, *SAMPLERS)}
    gaps = (f"{short(mean.value)} for {label}" for label, mean in means.items() if mean)
    verdict = verdict_of(*(label in beaten for label in SAMPLERS))
    return Claim(
        published="A sampler's best sample approximates MAP, but usually far worse than local "
        "search does.",
        measured=f"On {len(runs.where(engine=search))} instances of {runs[0].model}, the mean "
        f"log-score below the best found is {listed(gaps)}. Plain GLS+ beats {listed(beaten)}. "
        "These samplers even cool their chains, where the report meant a plain one.",
        verdict=verdict if any(winners.values()) else Verdict.OPEN,
        rule="holds if at equal time plain GLS+ beats all three, by Wilcoxon's signed-rank test at "
        "5%; partly if some; inconclusive if it can be told from none.",
    )
