/* A plugin that provides only the `gap` callback of a subscriber. */
void ignore_gap(void *context);

void ignore_gap(void *) {
}
