/* Weight repacking lays constants out as their kernel reads them, once however many steps use them.
 * Weights that are only known at run time get the same from steps. */
#include "opt/lower/steps.h"

enum { BUCKETS = 1024 };

typedef struct tac_packed {
    struct tac_packed *next;
    tac_packing packing;
    tac_view view;
} tac_packed;

static bool is_same_packing(const tac_packing *a, const tac_packing *b)
{
    bool same = a->kernel == b->kernel && a->dtype == b->dtype && a->count == b->count &&
                tac_same_shape(&a->shape, &b->shape) &&
                memcmp(a->method, b->method, sizeof a->method) == 0;
    for (size_t i = 0; same && i < a->count; i++)
        same = tac_same_view(&a->sources[i], &b->sources[i]);
    return same;
}

tac_view tac_add_packed(tac_compiler *c, const tac_packing *packing, void **data)
{
    if (!c->packed)
        c->packed = (tac_packed **)tac_scratch(c, BUCKETS, sizeof *c->packed);
    uint64_t hash = packing->sources->base + (uint64_t)packing->sources->offset % (BUCKETS - 3);
    tac_packed **first = &c->packed[hash % BUCKETS];
    *data = NULL;
    for (const tac_packed *packed = *first; packed; packed = packed->next)
        if (is_same_packing(&packed->packing, packing))
            return packed->view;

    tac_dim count = tac_element_count(c->g, &packing->shape);
    tac_check_graph(c);
    *data = tac_keep_memory(c, count, tac_dtype_size(packing->dtype));
    uint32_t base = tac_add_base(c, (tac_base){.kind = TAC_BASE_CONSTANT,
                                               .data = *data,
                                               .bytes = count * tac_item_size(packing->dtype)});
    tac_packed *packed = tac_scratch(c, 1, sizeof *packed);
    *packed = (tac_packed){*first, *packing,
                           tac_packed_view(c->g, base, packing->dtype, &packing->shape, NULL)};
    packed->packing.sources = memcpy(tac_scratch(c, packing->count, sizeof(tac_view)),
                                     packing->sources, packing->count * sizeof(tac_view));
    *first = packed;
    c->changes++;
    return packed->view;
}

bool tac_place_packed(tac_compiler *c, const tac_group *group, const tac_packing *packing,
                      tac_view *packed)
{
    bool now = tac_pass_is_on(c, TAC_PASS_WEIGHT_REPACKING);
    for (size_t i = 0; i < packing->count; i++)
        now &= tac_constant_data(c, &packing->sources[i]) != NULL;
    void *data = NULL;
    *packed = now ? tac_add_packed(c, packing, &data)
                  : tac_add_temporary(c, group, TAC_F32, packing->shape);
    return data || !now;
}

void tac_add_packing_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                          tac_step step, size_t params_bytes, int size_count)
{
    tac_view *operands = (tac_view *)step.operands;
    if (c->program->bases[operands->base].kind != TAC_BASE_CONSTANT) {
        tac_draft *draft = tac_add_step(c, group, kernel, step.params, params_bytes);
        tac_add_result(c, draft, operands[0]);
        for (int i = 1; i < step.operand_count; i++)
            tac_add_source(c, draft, operands[i]);
        for (int i = 0; i < size_count; i++)
            tac_add_size(c, draft, step.sizes[i]);
        draft->step.operators = "pack";
        draft->step.node_count = 0;
        return;
    }

    char **bases = (char **)tac_scratch(c, step.operand_count, sizeof *bases);
    for (int i = 0; i < step.operand_count; i++) {
        bases[i] = (char *)c->program->bases[operands[i].base].data;
        operands[i].base = (uint32_t)i;
    }
    tac_kernel_call call = {.tasks = tac_count_axes(operands, 0, operands->rank) > 0};
    if (call.tasks > 0 && kernel->bind)
        kernel->bind(&step, &call);
    tac_worker worker = {.bases = bases};
    if (call.tasks > 0 && kernel->scratch_bytes)
        worker.scratch = tac_scratch(c, kernel->scratch_bytes(&step), 1);
    if (call.tasks > 0)
        kernel->variants[call.variant].run(&step, &worker, 0, call.tasks);
}

tac_view tac_packed_operand(const tac_view *packed, int rank)
{
    int batch = packed->rank - 1;
    tac_view view = *packed;
    view.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int from = axis == 0 ? batch : axis < rank - 1 ? axis - (rank - 1 - batch) : -1;
        view.dims[axis] = from < 0 ? 1 : packed->dims[from];
        view.strides[axis] = from < 0 ? 0 : packed->strides[from];
    }
    return view;
}
