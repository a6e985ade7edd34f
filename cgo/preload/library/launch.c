// Every way to launch a kernel in a stream leads to watch.
#include "preload.h"

static result pause_or_issue(const struct launch *launch, struct tally *tally, struct ordinal ordinal) {
    bool is_due = pause_is_due(tally, launch, ordinal);
    if (!is_due || !begin_pause()) {
        if (is_due) skip_pause(tally);
        begin_work();
        result status = issue(launch);
        end_work();
        return status;
    }
    struct pause p = {.launch = *launch, .tally = tally};
    hold_pause(&p);
    if (!p.issued) p.status = issue(launch);
    end_pause();
    return p.status;
}

// A launch that cannot be changed fails, as it would after the edit.
static result issue_as_ordered(const struct launch *launch, struct tally *tally) {
    struct launch changed = *launch;
    if (tally->order && take_turn(tally) && !apply_change(&changed, &tally->order->change)) return ERROR_INVALID_VALUE;
    before_launches(launch->config.stream);
    result status = issue(&changed);
    after_launches(1, known_us(tally), tally->order && tally->order->launches_per_turn);
    return status;
}

static result issue_for_purpose(const struct launch *launch, struct tally *tally, struct ordinal ordinal) {
    if (pausing_run()) return pause_or_issue(launch, tally, ordinal);
    if (purpose() == TIMING_RUN) return issue_as_ordered(launch, tally);
    return issue_timed(launch, tally, ordinal, sample_weight(tally, ordinal.in_row));
}

static result count_and_issue(const struct launch *launch, const struct stack *stack) {
    struct kernel kernel = kernel_of(launch->handle);
    struct tally *tally = tally_of(&kernel, &launch->config, stack);
    if (!tally) return issue(launch);
    struct ordinal ordinal = count_launch(tally);
    if (ordinal.in_key == 0) {  // lazy loading is no part of the GPU's time
        end_stretch();
        loaded_function(launch->handle, &kernel);
    }
    result status = issue_for_purpose(launch, tally, ordinal);
    if (status) uncount_launch(tally);
    return status;
}

static result watch(const struct launch *launch) {
    if (!launch->handle) return issue(launch);
    const struct stack *stack = call_stack();
    if (!runs_now(launch->config.stream)) {
        result status = issue(launch);
        if (!status) note_captured(launch, stack);
        return count_failure(status);
    }
    struct context_switch entered = enter_context_of(launch->config.stream);
    result status = count_and_issue(launch, stack);
    leave_context(entered);
    return count_failure(status);
}

#define CONFIG(in_stream) {.grid = {gx, gy, gz}, .block = {bx, by, bz}, .shared = shared, .stream = (in_stream)}

result cuLaunchKernel(void *function, GEOMETRY, void *stream, void **parameters, void **extra) {
    return watch(&(struct launch){.call = PLAIN, .config = CONFIG(stream), .handle = function, .parameters = parameters, .extra = extra});
}

result cuLaunchKernel_ptsz(void *function, GEOMETRY, void *stream, void **parameters, void **extra) {
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream), parameters, extra);
}

result cuLaunchCooperativeKernel(void *function, GEOMETRY, void *stream, void **parameters) {
    return watch(&(struct launch){.call = COOPERATIVE, .config = CONFIG(stream), .handle = function, .parameters = parameters});
}

result cuLaunchCooperativeKernel_ptsz(void *function, GEOMETRY, void *stream, void **parameters) {
    return cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream), parameters);
}

result cuLaunchKernelEx(const struct launch_config *config, void *function, void **parameters, void **extra) {
    if (!config) return REAL(cuLaunchKernelEx, config, function, parameters, extra);
    return watch(&(struct launch){.call = EXTENDED, .config = *config, .handle = function, .parameters = parameters, .extra = extra});
}

result cuLaunchKernelEx_ptsz(const struct launch_config *config, void *function, void **parameters, void **extra) {
    if (!config) return REAL(cuLaunchKernelEx_ptsz, config, function, parameters, extra);
    struct launch_config own = *config;
    own.stream = per_thread(own.stream);
    return cuLaunchKernelEx(&own, function, parameters, extra);
}
