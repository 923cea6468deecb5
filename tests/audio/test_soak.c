/* Very many blocks of random size, with resets and swaps, stay aligned and take no more memory. */
#include "audio/models.h"
#include "support/heap.h"

static void soak(void **state)
{
    (void)state;
    enum { BLOCKS_AN_EVENT = SOAK_BLOCKS / 100, LARGEST = 3, HOP = 7, PERIOD = 1021 };
    test_heap heap = {.allowed = -1};
    tac_context *models[] = {fixed_model(HOP), look_ahead_model(HOP - 1)};
    tac_processor *processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .allocator = heap_allocator(&heap), .no_fades = true),
        NULL);
    float ramp[PERIOD + LARGEST], out[LARGEST];
    for (int i = 0; i < PERIOD + LARGEST; i++)
        ramp[i] = (float)(i % PERIOD);

    test_random random = {4};
    long most_live = 0, wrong = 0;
    for (int64_t block = 0, heard = 0; block < SOAK_BLOCKS; block++) {
        int64_t event = block / BLOCKS_AN_EVENT;
        if (block % BLOCKS_AN_EVENT == 0) {
            if (event % 3 == 2)
                tac_processor_reset(processor);
            else
                assert_int_equal(tac_processor_load(processor, models[event % 3], NULL, NULL), 0);
            heard = 0;
            most_live = event < 3 && heap.live > most_live ? heap.live : most_live;
            assert_true(heap.live <= most_live);
        }
        int64_t frames = random_between(&random, 0, LARGEST);
        tac_processor_process(processor, out, ramp + heard % PERIOD, (size_t)frames);
        for (int64_t i = 0; i < frames; i++, heard++)
            wrong += out[i] != (heard < HOP ? 0 : ramp[(heard - HOP + 1) % PERIOD]);
    }
    assert_int_equal(wrong, 0);
    tac_processor_free(processor);
    tac_context_free(models[0]);
    tac_context_free(models[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(soak)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
