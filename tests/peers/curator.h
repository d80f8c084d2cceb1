/* Starts the Curator drivers. */
#ifndef PEERS_CURATOR_H
#define PEERS_CURATOR_H

#include "peers/peer.h"

/* Starts the main class `class_name` from java/, with ZooKeeper's and Curator's jars. */
struct peer curator_start(const char *class_name);

#endif
