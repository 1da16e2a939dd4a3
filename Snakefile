# From event-camera recordings of eyes to trained pupil trackers and a report on them.
#
#     snakemake -j8 results/report.html                        # on simulated data
#     snakemake -j8 results/report.html --config ev_eye=DIR    # on the real dataset
#     snakemake -j8 results/report.html --config own_data=DIR  # on your own recordings too
#
# Under the folder that the setting `results` names:
#
#     simulated/{dataset}/                        stand-ins for datasets that were not given
#     extracted/{dataset}/{name}/                 every recording, in one form
#     annotations/  samples/  models/             what is learnt from, and what is learnt
#     event_frames/{dataset}/{name}/              what the CNN-LSTM and the box rule see
#     tracks/{method}/{dataset}/{name}.parquet
#     evaluation/{test}/  metrics.csv  report.html
#     logs/{rule}[/{wildcards}].log

from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.basedir}/config.yaml"


include: "rules/common.smk"
include: "rules/recordings.smk"
include: "rules/annotation.smk"
include: "rules/detector.smk"
include: "rules/default_model.smk"
include: "rules/adaptation.smk"
include: "rules/tracking.smk"
include: "rules/gaze.smk"
include: "rules/report.smk"


# These stages have several jobs. Every other stage is a rule of its own name.
rule all:
    default_target: True
    input:
        rules.report.output,


rule simulate:
    input:
        [folder for dataset in SIMULATED_DATASETS for folder in simulated(dataset)],


rule extract:
    input:
        CHECKED,


rule samples:
    input:
        SAMPLES,


rule track:
    input:
        TRACKS,


rule event_frames:
    input:
        GAZE_FRAMED,


rule train_gaze:
    input:
        GAZE_TRAINED,


rule test_gaze:
    input:
        GAZE_EVALUATIONS,
