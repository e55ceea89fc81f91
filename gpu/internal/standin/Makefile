# Builds the stand-in driver. gpu/with-cuda.sh --standin runs this from the repository's root.
SRC := gpu/internal/standin/src
FLAGS := -std=c++17 -O2 -g -fPIC -Wall -Wextra -Wno-unknown-pragmas -U_FORTIFY_SOURCE -isystem "$(CUDA_INCLUDE)"

# The compiler's sanitizers put a call before each memory access of the kernels.
# Their runtimes are not linked: access.cpp answers those calls.
$(OUT)/kernels.o: FLAGS += -fsanitize=thread,bounds -fno-builtin -fno-tree-vectorize -fno-strict-aliasing -ffp-contract=off

$(OUT)/libcuda.so.1: $(patsubst $(SRC)/%.cpp,$(OUT)/%.o,$(wildcard $(SRC)/*.cpp))
	$(CXX) -shared -Wl,-soname,libcuda.so.1,-z,defs,-Bsymbolic -o $@ $^ -pthread

$(OUT)/%.o: $(SRC)/%.cpp $(wildcard $(SRC)/*.h) gpu/internal/standin/Makefile
	mkdir -p $(OUT)
	$(CXX) $(FLAGS) -c -o $@ $<

$(OUT)/kernels.o: $(wildcard gpu/internal/kernels/*.cu $(SRC)/*.cu)
