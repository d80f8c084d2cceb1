#include "unit.h"

#define NODES 200

struct model {
    struct heap_node nodes[NODES];
    int inserted_at[NODES]; /* 0 while not in the heap */
};

static struct heap_node *find_expected_first(struct model *model) {
    int best = -1;
    for (int i = 0; i < NODES; i++) {
        if (model->inserted_at[i] == 0)
            continue;
        if (best < 0 || model->nodes[i].due < model->nodes[best].due ||
            (model->nodes[i].due == model->nodes[best].due &&
             model->inserted_at[i] < model->inserted_at[best]))
            best = i;
    }
    return best < 0 ? nullptr : &model->nodes[best];
}

static void matches_a_reference_model_and_orders_ties_by_insertion(void **) {
    static struct model model;
    struct timer_heap heap = {0};
    unsigned seed = 1;
    for (int step = 1; step <= 20000; step++) {
        int action = rand_r(&seed) % 4;
        ptrdiff_t i =
            action == 0 && heap.first != nullptr ? heap.first - model.nodes : rand_r(&seed) % NODES;
        model.inserted_at[i] = action < 2 ? 0 : step;
        if (action < 2)
            locked_heap_remove(&heap, &model.nodes[i]);
        else
            locked_heap_insert(&heap, &model.nodes[i], rand_r(&seed) % 20);
        assert_int_equal(locked_heap_contains(&heap, &model.nodes[i]), action >= 2);
        assert_ptr_equal(heap.first, find_expected_first(&model));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_a_reference_model_and_orders_ties_by_insertion)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
