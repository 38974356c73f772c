/* Under AddressSanitizer, these locals lie in frames that it allocates away from the stack. */
struct request {
    int id;
    char path[16];
};

void fill(struct request *request)
{
    request->id = 7;
}

int pure(void)
{
    int table[4] = {0};
    int *volatile cell = table;
    cell[1] = 1;
    return cell[1]; // INSIDE
}

int main(void)
{
    struct request request = {1, "/"};
    fill(&request); // BEFORE
    return pure() + request.id - 8;
}
