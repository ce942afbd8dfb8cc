"""Table 1: which engine runs on which kind of model, found by running each."""

from beliefkit_studies._applicability import _claims
from beliefkit_studies._applicability._matrix import KINDS, Matrix, best_samples
from beliefkit_studies._findings import Findings, Table
from beliefkit_studies._first_report import SOURCE
from beliefkit_studies._setting import Setting, row_of


def run(setting: Setting) -> Findings:
    instances, seconds = setting.size(full=(5, 0.1), quick=(1, 0.06))
    marginals, best = (Matrix.of(setting, task, instances, seconds) for task in ("mar", "map"))
    large = best_samples(setting, seconds)
    kinds = [[name, kind.description, kind.generator] for name, kind in KINDS.items()]
    return Findings(
        title="Which engine runs on which kind of model",
        source=f"{SOURCE}, Table 1.",
        claims=[
            _claims.propagation(marginals, best),
            _claims.mean_field_tasks(marginals, best),
            _claims.mean_field_on_mega_nodes(marginals),
            _claims.gibbs_sticks(marginals),
            _claims.cluster_samplers(marginals),
            _claims.graph_cuts(marginals, best),
            _claims.local_search(marginals, best),
            _claims.samplers_for_map(large),
        ],
        method=[
            f"Every engine is asked for marginals, and for the best assignment, on {instances} of "
            f"each of {len(KINDS)} kinds of small model, with {seconds:g} s of CPU time a run. The "
            "model is converted as the engine needs. Nothing is taken from what an engine "
            "declares: a cell is a refusal, or an answer held against the exact one.",
            "The first rows are the report's algorithms in their plain form. The rest are "
            + setting.size(full="the other installed engines", quick="their improved forms")
            + ", with their defaults.",
        ],
        exhibits=[
            marginals.table(
                "Marginals",
                "The largest error in a probability, as a mean over the instances. A dash is a "
                "refusal.",
            ),
            best.table(
                "Best assignment",
                "On how many instances it is optimal. A dash is a refusal. Unanswered: the engine "
                "took the model, but found no possible assignment in time.",
            ),
            Table("The kinds of model", ["kind", "what it is", "generator"], kinds),
            Table(
                "Why the report's algorithms refuse",
                ["engine", "task", "kinds", "the first reason"],
                [*marginals.refusals(), *best.refusals()],
            ),
        ],
        rows=[
            row_of(run, task=each.task)
            for each in (marginals.runs, best.runs, large)
            for run in each
        ],
    )
