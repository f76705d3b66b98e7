"""How every fit ends: the model is written, tested and reported on."""

from collections.abc import Sequence

from edge_classify.detect.model import Model
from edge_classify_quantize.quantize import Quantized
from edge_classify_train.console import console
from edge_classify_train.data.library import Entry
from edge_classify_train.evaluation.evaluate import evaluate
from edge_classify_train.examples.census import Census
from edge_classify_train.fitting.job import Job
from edge_classify_train.fitting.loop import History
from edge_classify_train.report.page import write_report
from edge_classify_train.report.terminal import metrics_table


def finish(
    job: Job, test: Sequence[Entry], census: Census, history: History, quantized: Quantized
) -> None:
    console.print(quantized.table())
    quantized.save(job.out, allow_loss=job.allow_loss)
    model = Model.load(job.out)
    evaluation = evaluate(model, test)
    if evaluation.metrics:
        console.print(metrics_table(evaluation.metrics, "Test, on groups that training never saw"))
    else:
        console.print(
            "Nothing was left over to test on, so this model's accuracy is unknown: do not quote "
            "the figures above. Test it on other recordings with edge-train evaluate."
        )
    for caution in evaluation.cautions:
        console.print(caution)
    write_report(
        job.report_path, model, evaluation, census=census, history=history, quantized=quantized
    )
    console.print(f"Wrote {job.out} and {job.report_path}")
    console.print(f"Use it with: edge-classify RECORDINGS --model {job.out}")
