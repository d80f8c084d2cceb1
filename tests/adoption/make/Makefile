CC := $(shell pkg-config --variable=launcher locked) $(CC)
GENERATOR := $(shell pkg-config --variable=generator locked)
CFLAGS += $(shell pkg-config --cflags locked)
LDLIBS += $(shell pkg-config --libs locked)

all: bank_transfer bank_transfer.c
	$(GENERATOR) --check-predicates $(filter %.c,$^) -- $(CPPFLAGS) $(CFLAGS)

bank_transfer: bank_transfer.o
