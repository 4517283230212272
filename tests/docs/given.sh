# shellcheck shell=bash disable=SC2154 # scripts/check-docs sets root and work
# What the manual's pages take for granted: the programs, and the files that a reader would have.

# $work/build is the build, but that its window closes by itself.
prepare_programs() {
    mkdir -p "$work/build/gui"
    find "$root/build/" -mindepth 1 -maxdepth 1 ! -name gui -exec ln -s {} "$work/build" \;
    ln -s "$root/tests/docs/open-window" "$work/build/gui/weir-gui"
    unset "${!WEIR_@}"
    export PATH=$work/build/gui:$PATH WEIR_WINDOW=$root/build/gui/weir-gui WEIR_THREADS=1 \
        XDG_STATE_HOME=$work/state OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none

    mkdir "$work/usual"
    cp "$root/samples/tutorial/model.onnx" "$root/README.md" "$work/usual"
    cp -r "$root/tests/formats/flight/data/healthy_grid" "$work/usual/dumps"
    ln -s "$work/build" "$root/samples" "$root/include" "$work/usual"
    weir run "$work/usual/model.onnx" --train --parallel data --ranks 2 --steps 50 \
        --record values --trace "$work/usual/run.weir" >/dev/null
}

# furnish PAGE: fills the working folder.
furnish() {
    local formats=$root/tests/formats
    [[ $1 != tutorial ]] || { cp "$root"/samples/tutorial/* . && return; }
    cp -a "$work/usual/." .
    case $1 in
    debug) build/samples/faults/non_finite_origin --trace run.weir &>/dev/null || (($? == 1)) ;;
    flight-recorder) rm -r dumps && cp -r "$formats/flight/data/ddp_short_input" dumps ;;
    install) cp "$root/samples/tutorial/train.c" trainer.c ;;
    oneflow) cp "$formats/oneflow/data/pipeline.plan" job_Pipeline_0_plan ;;
    onnx)
        cp "$formats"/onnx/data/{image.npy,tiny-dynamo.onnx.data} .
        cp "$formats/onnx/data/tiny-dynamo.onnx" model.onnx
        ;;
    schedules) cp "$formats/schedule/data/broken_late_send_comms.csv" late_send.csv ;;
    esac
}
