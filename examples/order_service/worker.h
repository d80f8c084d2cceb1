/* The background worker, which settles charges and expires unpaid orders. Every instance starts it,
 * and it is active in one. */
#ifndef WORKER_H
#define WORKER_H

bool start_worker();

/* Shuts Locked down, which ends the worker's wait or sleep, and joins the thread. */
bool stop_worker();

#endif
