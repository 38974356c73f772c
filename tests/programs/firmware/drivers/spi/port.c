/* Shares its base name with the UART driver's file. */
int spi_words[5] = {1, 2, 3, 4, 5};

int spi_transfer(int word)
{
    return spi_words[word & 3]++;
}

int spi_function_that_the_linker_discards(int word)
{
    return word * word;
}
