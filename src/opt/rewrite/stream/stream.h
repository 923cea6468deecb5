/* What the files of the streaming pass share.
 *
 * A tensor that runs along time becomes a signal: a block of frames, the clock that says how many
 * each block has, and a delay. The frame that is i-th out of the stream is the offline tensor's
 * frame i - delay. The frames before those are warm-up, and hold nothing of use.
 *
 * An excerpt is a value made from a few frames at one end of a signal. It does not run along time,
 * but it is right only once those frames have come, so whatever reads it waits for them. */
#ifndef TAC_OPT_REWRITE_STREAM_STREAM_H
#define TAC_OPT_REWRITE_STREAM_STREAM_H

#include "base/ratio.h"
#include "graph/ops/nesting.h"
#include "graph/ops/operators.h"
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

/* Rates must repeat within this many input frames, and no signal keeps more of its past. */
enum { TAC_LONGEST_PERIOD = 1 << 20, TAC_LONGEST_REACH = 1 << 26 };

#define TAC_FOREVER INT64_MAX

/* A count of frames that stops at the greatest value that anything tells apart. */
typedef struct tac_tally {
    tac_dim symbol; /* 0 until it is needed. */
    int64_t cap;
} tac_tally;

/* Once its parent has given n frames, a clock has given (n * scale + phase) / stride. One of scale
 * and stride is 1. The input's clock has no parent. */
typedef struct tac_clock {
    struct tac_clock *parent, *older;
    int64_t scale, stride, phase;
    int64_t frames, hop; /* It gives `frames` for each `hop` of the input. */
    tac_dim count;       /* In this block. */
    tac_dim waiting;     /* Parent frames that count towards the next one, as this block starts. */
    tac_tally since_start, since_end;
    tac_dim end_residue; /* A counter of the input's length modulo `end_period`. */
    int64_t end_period;
} tac_clock;

typedef struct tac_signal {
    tac_value block;
    tac_clock *clock; /* NULL if the value does not run along time. */
    int axis;
    int64_t sequences; /* Above 1 where a reshape has put several signals end to end on the axis. */
    tac_dim length;    /* Offline. */
    /* Padding in front can make it negative. The first frames then lie before the stream began,
     * and hold `fill`, or zero if that is none. */
    int64_t delay;
    tac_value fill;
    /* The first frames, if the block does not hold them. tac_read_frames puts them in. */
    tac_value lead_in;
    /* The input frames that an excerpt or a lead-in waits for: from the start, or after the end. */
    int64_t ready, overdue;
    int64_t memory;  /* A frame depends on no input that came more than this many frames earlier. */
    bool is_frame;   /* Made from tac_each_frame. */
    bool from_cache; /* Made from a state that the stream's own history stands in for. */
} tac_signal;

typedef struct tac_streamer {
    tac_graph *g;
    tac_stream_plan *plan;
    const tac_kernel *fft_conv;
    tac_nesting nesting; /* Of the offline nodes. */
    tac_id id;           /* The current offline node. */
    tac_node node;       /* A copy of it. */
    int axis;            /* Its result's time axis, or -1. */
    tac_signal *signals; /* Of each offline node. */
    int64_t *unread;     /* Of each offline node: frames at its end that nothing needs. */
    tac_dim time;        /* The input's offline length. */
    int64_t *periods;    /* Of each size: 0 if it does not depend on the length. */
    size_t period_count;
    tac_clock *input_clock, *newest_clock;
    tac_signal frames;     /* What tac_each_frame splits. */
    bool infinite_warm_up; /* From a max pool's padding, or a division. The outputs must not show
                              it. */
    int64_t work_left;
} tac_streamer;

/* refusals.c */
void tac_set_current_node(tac_streamer *s, tac_id id);
/* Fails with "cannot stream" and the current node, then the reason. */
tac_signal tac_cannot_stream(tac_streamer *s, const char *format, ...) TAC_PRINTF(2, 3);
tac_signal tac_refuse_last_frames(tac_streamer *s);
/* Pays for steps of a search. False once the graph has failed. */
bool tac_spend(tac_streamer *s, int64_t steps);

/* lengths.c: the offline sizes that depend on the input's length. */
bool tac_find_lengths(tac_streamer *s, tac_dim time);
/* Drops from every size the clamps against a short signal. Returns how many nodes that changed. */
size_t tac_assume_long_signal(tac_streamer *s);
/* The rules for each operator ask what a stream needs in their place. */
void tac_drop_length_checks(tac_streamer *s);
/* But for a steady growth, the size repeats when the length grows by this much; or 0. */
int64_t tac_period_of(tac_streamer *s, tac_dim dim);
int64_t tac_common_period(tac_streamer *s, int64_t a, int64_t b);
/* A multiple of the period, so long that every clamp against a short signal is idle. */
int64_t tac_long_length(int64_t period);
/* The size where the input has this length. */
tac_dim tac_size_for(tac_streamer *s, tac_dim dim, tac_dim length);
/* Whether the size keeps pace with `sequences` signals on the clock. */
bool tac_keeps_pace(tac_streamer *s, tac_dim dim, const tac_clock *clock, int64_t sequences);
/* A size that does not grow with the length, for a long input of whole periods. */
int64_t tac_steady_size(tac_streamer *s, tac_dim dim, const char *what);
/* The most that such a size is, for a long input of any length. */
int64_t tac_greatest_size(tac_streamer *s, tac_dim dim);
/* a / b, if both grow with the length, and that is the same for all inputs of whole periods. */
tac_ratio tac_length_ratio(tac_streamer *s, tac_dim a, tac_dim b);
/* Fills `unread` for the nodes in use. */
void tac_find_unread_frames(tac_streamer *s, const uint32_t *uses, tac_id end);
/* Whether anything reads the padding that the current node puts after the signal. */
bool tac_reads_padding(const tac_streamer *s, tac_dim after);
/* The first axis from `first` on whose size depends on the input's length, or -1. */
int tac_time_axis_of(tac_streamer *s, const tac_shape *shape, int first);

/* prepare.c, and its rules in resizing.c and attention.c. */
void tac_prepare_stream(tac_streamer *s, bool simplifies);
tac_value tac_resize_by_windows(tac_streamer *s, tac_value value);
tac_value tac_attend_by_windows(tac_streamer *s, tac_value value);

/* starts.c */
void tac_start_from_zero(tac_streamer *s);

/* clocks.c */
void tac_start_clocks(tac_streamer *s);
void tac_finish_clocks(tac_streamer *s);
tac_clock *tac_scaled_clock(tac_streamer *s, tac_clock *clock, int64_t scale);
/* The clock of every stride-th frame, and how many frames count towards its next. */
tac_clock *tac_strided_clock(tac_streamer *s, tac_clock *clock, int64_t stride, int64_t phase,
                             tac_dim *waiting);
/* The earliest clock that keeps pace with this length, if any does. */
tac_clock *tac_clock_for(tac_streamer *s, tac_dim length);
/* The frames that the clock has given when the input has. */
tac_dim tac_total_of(tac_streamer *s, const tac_clock *clock, tac_dim input);
/* The shortest input for which it has given so many. */
int64_t tac_input_for(const tac_clock *clock, int64_t frames);
/* The least and most that `a` is ever ahead of `b`, which has the same rate. */
tac_interval tac_lead_range(tac_streamer *s, const tac_clock *a, const tac_clock *b);
/* How far it is ahead as this block starts. */
tac_dim tac_lead_now(tac_streamer *s, const tac_clock *a, const tac_clock *b, tac_interval range);
/* The tally before this block, true up to `cap`. */
tac_dim tac_read_tally(tac_streamer *s, tac_tally *tally, int64_t cap);
/* Once the input has ended: its length modulo `period`. */
tac_dim tac_end_residue(tac_streamer *s, tac_clock *clock, int64_t period);

/* signals.c */
/* Refuses, and gives false, if it has several sequences. */
bool tac_is_one_signal(tac_streamer *s, const tac_signal *x);
/* `length` frames, from `back` before this block's first. */
tac_value tac_read_frames(tac_streamer *s, const tac_signal *x, tac_dim back, tac_dim length);
/* The same frames on another clock of that rate, with a delay of at least tac_least_delay. */
tac_signal tac_retime(tac_streamer *s, tac_signal x, tac_clock *clock, int64_t delay);
int64_t tac_least_delay(tac_streamer *s, const tac_signal *x, const tac_clock *clock);
/* The same with the least delay at which the block holds every frame. */
tac_signal tac_settle(tac_streamer *s, tac_signal x);
/* Gives those that run along time one clock and one delay, not negative, and returns the first with
 * the longest memory of them all. */
tac_signal tac_align_signals(tac_streamer *s, tac_signal *signals, size_t count);
/* The timing of a signal that is made from nothing: that of another with its length, or rate. */
tac_signal tac_timing_for(tac_streamer *s, tac_dim length);
/* The place of this block's first frame from the signal's frame `mark`, true up to 0. */
tac_dim tac_from_start(tac_streamer *s, const tac_signal *x, int64_t mark);
/* The same from its end, true up to `beyond`, and far back until the stream ends. It delays a
 * signal that could run past an end not yet known, or before `overdue` input frames have followed
 * it. */
tac_dim tac_from_end(tac_streamer *s, tac_signal *x, int64_t beyond, int64_t overdue);
/* How many input frames after the end, and at least 1, bring the signal's last frame. */
int64_t tac_last_frame_overdue(tac_streamer *s, const tac_signal *x);
/* How many of the block's frames have negative places, given its first's. */
tac_dim tac_count_before(tac_streamer *s, const tac_signal *x, tac_dim first);
/* `frames` with what they overlap of `part` written over them, within the box on other axes. The
 * first of them is the part's frame `first`. */
tac_value tac_paste(tac_value frames, tac_box box, int axis, tac_value part, tac_dim first);
/* A state of the current node's. */
tac_value tac_new_state(tac_streamer *s, tac_value initial);
/* How many of this block's frames come before the signal's first. */
tac_dim tac_warm_up_frames(tac_streamer *s, const tac_signal *x);
/* A bool vector over this block's frames, true from the signal's first on. */
tac_value tac_has_begun(tac_streamer *s, const tac_signal *x);
/* The block with its warm-up frames replaced by `fill`. */
tac_value tac_mask_warm_up(tac_streamer *s, const tac_signal *x, tac_value fill);
/* The same with zeros in place of only its infinities and NaNs. */
tac_value tac_keep_warm_up_finite(tac_streamer *s, const tac_signal *x);
/* `fill` is a scalar, or none for zero. The result's length is left to the caller. */
tac_signal tac_pad_signal(tac_streamer *s, tac_signal x, int64_t before, bool after,
                          tac_value fill);

/* ends.c. A part does not run along time, but may be an excerpt. */
tac_signal tac_take_excerpt(tac_streamer *s, tac_signal x, tac_axis_range range);
tac_signal tac_prepend_part(tac_streamer *s, tac_signal x, tac_signal part);
tac_signal tac_append_part(tac_streamer *s, tac_signal x, tac_signal part);
tac_signal tac_pad_with_own_frames(tac_streamer *s, tac_signal x, tac_pad_mode mode, int64_t before,
                                   int64_t after);
tac_signal tac_assign_along_time(tac_streamer *s, tac_signal x, tac_signal update);

/* windows.c: the rules for operators that slide along time or change its rate. */
tac_signal tac_stream_window(tac_streamer *s, tac_signal x, tac_value filter);
tac_signal tac_stream_unfold(tac_streamer *s, tac_signal x);
tac_signal tac_slice_time(tac_streamer *s, tac_signal x, tac_axis_range range);
/* Where in this block x has its frames start, start + step... and those before them likewise. */
tac_axis_range tac_every_nth_frame(tac_streamer *s, const tac_signal *x, int64_t start,
                                   int64_t step);
/* The timing of x once each frame has become `scale` of them. */
tac_signal tac_speed_up(tac_streamer *s, tac_signal x, int64_t scale);
tac_signal tac_stream_reshape(tac_streamer *s, tac_signal *operands);

/* loops.c */
/* The current node is a loop's own, at this place in the order. */
tac_signal tac_stream_loop(tac_streamer *s, uint32_t place);
/* It is in a loop, and it or an operand runs along time. */
tac_signal tac_stream_loop_part(tac_streamer *s, tac_signal *operands);

/* frames.c */
tac_signal tac_stream_each_frame(tac_streamer *s, tac_signal x);
tac_signal tac_stream_join_frames(tac_streamer *s, tac_signal frame);
/* Of the offline graph, whose nodes come before `end`, once they have been streamed. */
void tac_find_frame_states(tac_streamer *s, tac_id end, size_t offline_states);

/* random.c */
tac_signal tac_stream_random(tac_streamer *s, tac_signal timing);
/* Leaves only those counters of random nodes running that count the frames of tac_each_frame. */
void tac_stop_counting_calls(tac_streamer *s, tac_id end, size_t offline_states);

/* rules.c. Streams the current node, some of whose operands, or whose result, run along time. */
tac_signal tac_stream_node(tac_streamer *s, tac_signal *operands);

#endif
