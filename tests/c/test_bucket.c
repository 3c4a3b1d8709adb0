/* Length bucketing through the C API. The worked values and the faults of the Go package are in
 * tests/bucket. No test here measures time. */
#include "support/check.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "bpe/bpe.h"
#include "bucketizer/bucketizer.h"
#include "bucketizer/buckets.h"
#include "support/draw.h"

enum { N_SENTENCES = 3000, MAX_LENGTH = 40, FAILING_LENGTH = 13 };

static const int32_t counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
static const char letters[] = "the quick brown fox jumps over a lazy dog";

/* References point to these, which count how often each has come back or was dropped. */
static int returns[N_SENTENCES];

static void count_return(void *reference) {
    ++*(int *)reference;
}

static evtok_bucket_options by_power(int64_t rows, int64_t min_length) {
    memset(returns, 0, sizeof returns);
    return (evtok_bucket_options){sizeof(evtok_bucket_options),
                                  {.kind = EVTOK_BY_POWER, rows, min_length, 2},
                                  .drop_reference = count_return};
}

static void return_bucket(evtok_bucket *bucket) {
    for (int64_t row = 0; bucket && row < bucket->n_sentences; row++)
        count_return(bucket->references[row]);
    evtok_bucket_free(bucket);
}

static void assert_returned_once(size_t count) {
    for (size_t i = 0; i < N_SENTENCES; i++)
        assert_int_equal(returns[i], i < count);
    memset(returns, 0, sizeof returns);
}

/* As "ROWSxLENGTH ids; references", or "none". It frees the bucket. */
static void assert_bucket(evtok_bucket *bucket, const char *wanted) {
    evt_context ctx = {0};
    evt_text text = {.ctx = &ctx};
    if (bucket) {
        evtok_shape shape = bucket->shape;
        evt_text_printf(&text, "%dx%d", (int)shape.rows, (int)shape.length);
        for (int64_t i = 0; i < shape.rows * shape.length; i++)
            evt_text_printf(&text, " %d", bucket->ids[i]);
        evt_text_printf(&text, ";");
        for (int64_t row = 0; row < shape.rows; row++) {
            const int *reference = bucket->references[row];
            evt_text_printf(&text, " %d", reference ? (int)(reference - returns) : -1);
        }
        if (bucket->error) evt_text_printf(&text, " (%s)", bucket->error);
    } else {
        evt_text_printf(&text, "none");
    }
    char *got = NULL;
    assert_ok(&ctx, evt_text_finish(&text, EVTOK_OK, &got));
    assert_string_equal(got, wanted);
    evt_free(got);
    evtok_bucket_free(bucket);
}

static void assert_polls(evtok_buckets *buckets, int64_t now, const char *wanted) {
    evtok_bucket *bucket = NULL;
    assert_int_equal(evtok_buckets_poll(&bucket, buckets, now, NULL), EVTOK_OK);
    assert_bucket(bucket, wanted);
}

static void assert_next(evtok_bucketizer *bucketizer, int64_t timeout, const char *wanted) {
    evtok_bucket *bucket = NULL;
    assert_int_equal(evtok_bucketizer_next(&bucket, bucketizer, timeout, NULL), EVTOK_OK);
    assert_bucket(bucket, wanted);
}

static void push_at(evtok_buckets *buckets, int64_t length, int number, int64_t now) {
    assert_int_equal(evtok_buckets_push(buckets, counting, length, &returns[number], now, NULL), 0);
}

static void test_delay_follows_the_callers_clock(void **state) {
    (void)state;
    evtok_bucket_options options = by_power(3, 1);
    options.max_delay = 100;
    options.batch_padding = 1;
    options.pad_id = &(int32_t){99};
    evtok_buckets *buckets = NULL;
    assert_int_equal(evtok_buckets_new(&buckets, &options, NULL), EVTOK_OK);
    assert_true(evtok_buckets_deadline(buckets) == INT64_MAX);
    push_at(buckets, 2, 0, -50);
    push_at(buckets, 1, 1, 0);
    push_at(buckets, 2, 2, 40);
    assert_int_equal(evtok_buckets_deadline(buckets), 50);
    assert_polls(buckets, 49, "none");
    assert_polls(buckets, 50, "3x2 1 2 1 2 99 99; 0 2 -1");
    assert_polls(buckets, 99, "none");
    assert_polls(buckets, 100, "3x1 1 99 99; 1 -1 -1");

    push_at(buckets, 1, 3, INT64_MAX - 1); /* Its deadline is past the end of time. */
    assert_polls(buckets, INT64_MAX, "none");
    evtok_buckets_free(buckets);
    assert_int_equal(returns[3], 1);
}

static void test_bad_arguments_are_refused(void **state) {
    (void)state;
    evt_context ctx = {0};
    evtok_shape shape;
    assert_ok(&ctx, evtok_shape_of(&shape, NULL, 9, &ctx.error));
    assert_true(shape.rows == 32 && shape.length == 16);
    const evtok_shape_rule bad[] = {{.kind = 9}, {.size = 4}, {.kind = EVTOK_BY_FUNCTION}};
    for (size_t i = 0; i < 3; i++)
        assert_fails(&ctx, evtok_shape_of(&shape, &bad[i], 1, &ctx.error), EVTOK_USAGE, "shape");

    evtok_bucketizer *it = NULL;
    evtok_bucketizer_options options = {sizeof options, .max_pending = -1};
    assert_fails(&ctx, evtok_bucketizer_new(&it, NULL, &options, &ctx.error), EVTOK_USAGE, "max_p");
    assert_ok(&ctx, evtok_bucketizer_new(&it, NULL, NULL, &ctx.error));
    assert_fails(&ctx, evtok_bucketizer_push_text(it, "a", 1, NULL, &ctx.error), EVTOK_USAGE,
                 "no tokenizer");
    assert_fails(&ctx, evtok_bucketizer_push_ids(it, NULL, 1, NULL, &ctx.error), EVTOK_USAGE,
                 "ids");
    evtok_bucketizer_finish(it);
    assert_fails(&ctx, evtok_bucketizer_push_ids(it, NULL, 0, NULL, &ctx.error), EVTOK_USAGE,
                 "has ended");
    assert_true(evtok_bucketizer_ended(it));
    evtok_bucketizer_free(it);
}

/* Each byte is an id, and they come in two pieces. */
static evtok_status tokenize(void *state, evtok_id_sink *sink, const char *text, size_t size,
                             void *reference, evtok_error *error) {
    (void)state;
    (void)reference;
    if (size % 3 == 0) sched_yield();
    if (size == FAILING_LENGTH || text[size] != '\0') {
        snprintf(error->message, sizeof error->message, "unlucky");
        return EVTOK_INVALID;
    }
    int32_t ids[MAX_LENGTH] = {0};
    for (size_t i = 0; i < size; i++)
        ids[i] = (uint8_t)text[i];
    EVT_TRY(evtok_id_sink_add(sink, ids, (int64_t)size / 2, error));
    return evtok_id_sink_add(sink, ids + size / 2, (int64_t)(size - size / 2), error);
}

static evtok_bucketizer *start(const evtok_bucket_options *rules,
                               evtok_bucketizer_options options) {
    evtok_bucketizer *bucketizer = NULL;
    options.struct_size = sizeof options;
    if (!options.bpe) options.tokenize = tokenize;
    assert_int_equal(evtok_bucketizer_new(&bucketizer, rules, &options, NULL), EVTOK_OK);
    return bucketizer;
}

static void push_text(evtok_bucketizer *to, const char *text, int number) {
    assert_int_equal(evtok_bucketizer_push_text(to, text, strlen(text), &returns[number], NULL), 0);
}

static void test_a_delay_and_a_failure_need_no_more_input(void **state) {
    (void)state;
    evtok_bucket_options rules = by_power(8, 2);
    rules.max_delay = 1000;
    evtok_bucketizer *bucketizer = start(&rules, (evtok_bucketizer_options){.threads = 2});
    assert_next(bucketizer, 1, "none");
    push_text(bucketizer, "thirteen long", 0);
    assert_next(bucketizer, -1, "1x0; 0 (the tokenizer failed: unlucky)");
    push_text(bucketizer, "a", 1);
    assert_next(bucketizer, -1, "1x2 97 0; 1");
    assert_false(evtok_bucketizer_ended(bucketizer));
    evtok_bucketizer_free(bucketizer);
}

static void test_a_full_output_stops_the_input(void **state) {
    (void)state;
    evtok_bucket_options rules = by_power(1, 1);
    evtok_bucketizer *it =
        start(&rules, (evtok_bucketizer_options){.max_pending = 3, .max_ready = 2});
    int pushed = 0;
    for (; evtok_bucketizer_room(it) > 0; pushed++)
        assert_int_equal(evtok_bucketizer_push_ids(it, counting, 1, &returns[pushed], NULL), 0);
    assert_int_equal(pushed, 5);
    assert_next(it, 0, "1x1 1; 0");
    assert_int_equal(evtok_bucketizer_room(it), 1);
    count_return(&returns[0]);
    evtok_bucketizer_free(it);
    assert_returned_once(5);
}

typedef struct {
    evtok_bucketizer *bucketizer;
    size_t first, count, pushed;
    bool finishes;
    evtok_status status;
    uint64_t digest;
    pthread_t thread;
} party;

/* Mostly text, with some ids among it. */
static void *produce(void *argument) {
    party *self = argument;
    for (uint64_t seed = self->first; self->pushed < self->count; self->pushed++) {
        int64_t size = draw_between(&seed, 0, MAX_LENGTH);
        int *reference = &returns[self->first + self->pushed];
        evtok_bucketizer *to = self->bucketizer;
        self->status = size < 9 && size % 2 == 1
                           ? evtok_bucketizer_push_ids(to, counting, size, reference, NULL)
                           : evtok_bucketizer_push_text(to, letters, (size_t)size, reference, NULL);
        if (self->status != EVTOK_OK) break;
    }
    if (self->finishes) evtok_bucketizer_finish(self->bucketizer);
    return NULL;
}

static void *consume(void *argument) {
    party *self = argument;
    for (;;) {
        evtok_bucket *bucket = NULL;
        self->status = evtok_bucketizer_next(&bucket, self->bucketizer, -1, NULL);
        if (!bucket) return NULL;
        size_t rows = (size_t)bucket->shape.rows, cells = rows * (size_t)bucket->shape.length;
        self->digest = evt_hash(bucket->ids, cells * sizeof(int32_t), self->digest);
        self->digest = evt_hash((void *)bucket->references, rows * sizeof(void *), self->digest);
        return_bucket(bucket);
    }
}

static void *lend(void *argument) {
    evtok_bucketizer_work(((party *)argument)->bucketizer);
    return NULL;
}

static void launch(party *self, void *(*job)(void *)) {
    assert_int_equal(pthread_create(&self->thread, NULL, job, self), 0);
}

static evtok_status join(party *self) {
    assert_int_equal(pthread_join(self->thread, NULL), 0);
    return self->status;
}

static uint64_t digest_of_run(evtok_bucketizer_options options) {
    evtok_bucket_options rules = by_power(5, 2);
    evtok_bucketizer *it = start(&rules, options);
    party producer = {it, .count = N_SENTENCES, .finishes = true};
    party consumer = {.bucketizer = it}, worker = {.bucketizer = it};
    if (options.lend_threads) launch(&worker, lend);
    launch(&producer, produce);
    consume(&consumer);
    assert_int_equal(join(&producer), EVTOK_OK);
    assert_int_equal(consumer.status, EVTOK_OK);
    if (options.lend_threads) join(&worker);
    assert_true(evtok_bucketizer_ended(it));
    evtok_bucketizer_free(it);
    assert_returned_once(N_SENTENCES);
    return consumer.digest;
}

static void test_buckets_do_not_depend_on_threads_or_queues(void **state) {
    const evtok_bpe *models[] = {NULL, *state};
    for (size_t i = 0; i < 2; i++) {
        evtok_bucketizer_options options = {.bpe = models[i], .threads = 1, .lend_threads = 1};
        uint64_t wanted = digest_of_run(options), seed = i;
        options.lend_threads = 0;
        for (int round = 0; round < 8; round++) {
            options.threads = draw_between(&seed, -1, 7);
            options.max_pending = round < 2 ? round : draw_between(&seed, 2, 100);
            options.max_ready = draw_between(&seed, 0, 3);
            assert_true(digest_of_run(options) == wanted);
        }
    }
}

static void test_many_producers_and_consumers_with_a_delay(void **state) {
    (void)state;
    evtok_bucket_options rules = by_power(16, 2);
    rules.max_delay = 50;
    evtok_bucketizer *it =
        start(&rules, (evtok_bucketizer_options){.threads = 3, .max_pending = 7, .max_ready = 1});
    party producers[3], consumers[3];
    for (size_t i = 0; i < 3; i++) {
        producers[i] = (party){it, .first = i * N_SENTENCES / 3, .count = N_SENTENCES / 3};
        consumers[i] = (party){.bucketizer = it};
        launch(&producers[i], produce);
        launch(&consumers[i], consume);
    }
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(join(&producers[i]), EVTOK_OK);
    evtok_bucketizer_finish(it);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(join(&consumers[i]), EVTOK_OK);
    evtok_bucketizer_free(it);
    assert_returned_once(N_SENTENCES);
}

/* One bucketizer has a producer that cannot go on, and the other a consumer. */
static void test_cancelling_wakes_everyone_and_loses_no_reference(void **state) {
    (void)state;
    for (int by_flag = 0; by_flag < 2; by_flag++) {
        evtok_cancel flag = {0};
        evtok_bucket_options rules = by_power(2, 2);
        evtok_bucketizer_options options = {.threads = 3, .cancel = by_flag ? &flag : NULL};
        party producer = {start(&rules, options), .count = N_SENTENCES};
        party consumer = {.bucketizer = start(&rules, options)};
        launch(&consumer, consume);
        launch(&producer, produce);
        while (evtok_bucketizer_room(producer.bucketizer) > 128)
            sched_yield();
        evtok_cancel_request(&flag);
        if (!by_flag) evtok_bucketizer_cancel(producer.bucketizer);
        if (!by_flag) evtok_bucketizer_cancel(consumer.bucketizer);
        assert_int_equal(join(&producer), EVTOK_CANCELLED);
        assert_int_equal(join(&consumer), EVTOK_CANCELLED);
        evtok_bucketizer_free(producer.bucketizer);
        evtok_bucketizer_free(consumer.bucketizer);
        assert_returned_once(producer.pushed);
    }
}

/* Too short for 3 ids. The rows for 4 are so long that their bucket must grow. */
static evtok_status odd_shape(void *state, evtok_shape *shape, int64_t length, evtok_error *error) {
    (void)state;
    (void)error;
    *shape = length == 4 ? (evtok_shape){9, 20000} : (evtok_shape){2, length == 3 ? 2 : length};
    return EVTOK_OK;
}

static evtok_bucket_options odd_rules(void) {
    evtok_bucket_options rules = by_power(0, 0);
    rules.shapes = (evtok_shape_rule){.kind = EVTOK_BY_FUNCTION, .function = odd_shape};
    rules.batch_padding = 1;
    return rules;
}

/* A call that failed is repeated, and must then work as if nothing had happened. */
static evtok_status attempt_core(evt_context *ctx, void *state) {
    (void)state;
    evtok_bucket_options rules = odd_rules();
    evtok_buckets *buckets = NULL;
    EVT_TRY(evt_buckets_new(ctx, &buckets, &rules, 0));
    evtok_status status = EVTOK_OK;
    for (int i = 0; i < 20; i++) {
        while (evtok_buckets_push(buckets, counting, i % 6, &returns[i], 0, &ctx->error))
            status = EVTOK_NO_MEMORY;
    }
    evtok_buckets_flush(buckets);
    evtok_bucket *bucket = NULL;
    do {
        while (evtok_buckets_poll(&bucket, buckets, 0, &ctx->error))
            status = EVTOK_NO_MEMORY;
        return_bucket(bucket);
    } while (bucket);
    assert_returned_once(20);
    evtok_buckets_free(buckets);
    return status;
}

static evtok_status attempt_threads(evt_context *ctx, void *bpe) {
    evtok_bucket_options rules = odd_rules();
    evtok_bucketizer_options options = {sizeof options, bpe, bpe ? NULL : tokenize, .threads = 2};
    evtok_bucketizer *it = NULL;
    EVT_TRY(evt_bucketizer_new(ctx, &it, &rules, &options));
    evtok_status status = EVTOK_OK;
    size_t pushed = 0;
    while (status == EVTOK_OK && pushed < 16) {
        status = evtok_bucketizer_push_text(it, letters, pushed, &returns[pushed], &ctx->error);
        pushed += status == EVTOK_OK;
    }
    evtok_bucketizer_finish(it);
    for (bool more = status == EVTOK_OK; more;) {
        evtok_bucket *bucket = NULL;
        status = evtok_bucketizer_next(&bucket, it, -1, &ctx->error);
        more = bucket != NULL;
        return_bucket(bucket);
    }
    evtok_bucketizer_free(it);
    assert_returned_once(pushed);
    return status;
}

static void test_any_allocation_may_fail(void **state) {
    sweep_allocations(attempt_core, NULL);
    sweep_allocations(attempt_threads, NULL);
    sweep_allocations(attempt_threads, *state);
}

static int train_bpe(void **state) {
    evt_context ctx = {0};
    evt_corpus *corpus = NULL;
    evt_corpus_setting setting = {{.vocab_size = 265, .min_frequency = 1}, 1, 1, SIZE_MAX, NULL};
    assert_ok(&ctx, evt_corpus_new(&ctx, &corpus, &setting));
    assert_ok(&ctx, evt_corpus_add(&ctx, corpus, 0, evt_str_of(letters), 0));
    assert_ok(&ctx, evt_bpe_train(&ctx, (evtok_bpe **)state, corpus, NULL, NULL));
    evt_corpus_free(corpus);
    return 0;
}

static int free_bpe(void **state) {
    evtok_bpe_free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_delay_follows_the_callers_clock),
        cmocka_unit_test(test_bad_arguments_are_refused),
        cmocka_unit_test(test_a_delay_and_a_failure_need_no_more_input),
        cmocka_unit_test(test_a_full_output_stops_the_input),
        cmocka_unit_test(test_buckets_do_not_depend_on_threads_or_queues),
        cmocka_unit_test(test_many_producers_and_consumers_with_a_delay),
        cmocka_unit_test(test_cancelling_wakes_everyone_and_loses_no_reference),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, train_bpe, free_bpe);
}
