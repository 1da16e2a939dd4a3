# The default tracker, adapted to the rig of `own_data`.


rule adapt:
    """Do what `evpupil adapt` does. It fails if the model would be worse than its parent."""
    output:
        model=f"{RESULTS}/models/adapted.onnx",
        picture=f"{RESULTS}/models/adapted.png",
    log:
        f"{RESULTS}/logs/adapt.log",
    conda:
        ENVIRONMENT
    threads: config["adaptation"]["training"]["threads"]
    resources:
        mem_mb=memory(4000),
        runtime="1h",
    params:
        code=code("adapt", ["own_data"], ["default"]),
        adaptation=config["adaptation"],
        participants=own_participants,
        data=[digest for (of, _), digest in INVENTORY.digests.items() if of == "own_data"],
        parent=SHIPPED_WEIGHTS,
    script:
        "../workflow_scripts/adapt.py"
