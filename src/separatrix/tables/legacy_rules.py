"""The rules by which earlier releases read a table, where they differ from the current ones.

A proof is verified by reading its file again, so it needs the reading that it was made with. Only the migrations of
saved files set these rules; no option does.
"""

from enum import StrEnum


class LegacyRule(StrEnum):
    # Formats 1 and 2.
    MISSING_CATEGORY_AS_LEVEL = "missing_category_as_level"
    INDICATOR_FOR_ANY_MISSING_COUNT = "indicator_for_any_missing_count"
    SEPARATE_BOOLEAN_SPELLINGS = "separate_boolean_spellings"
    TOTALS_BY_LABEL = "totals_by_label"
    SINGLE_HEADER_ROW = "single_header_row"
    ACCEPT_AMBIGUOUS_CELLS = "accept_ambiguous_cells"  # a unit beside bare numbers, the list "1,2", a ditto mark
    LONG_CODES_AS_NUMBERS = "long_codes_as_numbers"
    UNINTERPRETED_STATISTICAL_METADATA = "uninterpreted_statistical_metadata"  # of Stata, SPSS and SAS files
    IN_OPERATOR_ADDS_MAIN_EFFECT = "in_operator_adds_main_effect"
    FACTOR_CALL_CONVERTS_COLUMN = "factor_call_converts_column"
    CATEGORIES_IN_ARITHMETIC = "categories_in_arithmetic"
    COMPARISON_AS_NUMBER = "comparison_as_number"
    UNANCHORED_NATURAL_SPLINE = "unanchored_natural_spline"
    UNCHECKED_ARGUMENTS = "unchecked_arguments"
    INTEGER_WEIGHTS_AS_FREQUENCIES = "integer_weights_as_frequencies"
    IDENTIFIER_IS_NO_GROUP = "identifier_is_no_group"
    # Format 1 only.
    CODES_AS_NUMBERS = "codes_as_numbers"
    IDENTIFIERS_AS_NUMBERS = "identifiers_as_numbers"
    SAVED_INDEX_AS_COLUMN = "saved_index_as_column"


type LegacyRules = tuple[LegacyRule, ...]

FORMAT_1_PROOF_RULES: LegacyRules = tuple(LegacyRule)
FORMAT_2_PROOF_RULES: LegacyRules = FORMAT_1_PROOF_RULES[: FORMAT_1_PROOF_RULES.index(LegacyRule.CODES_AS_NUMBERS)]
# A model stores its terms as data, so it needs only the rules that decide the value of a cell.
FORMAT_2_MODEL_RULES: LegacyRules = (
    LegacyRule.MISSING_CATEGORY_AS_LEVEL,
    LegacyRule.SEPARATE_BOOLEAN_SPELLINGS,
    LegacyRule.ACCEPT_AMBIGUOUS_CELLS,
    LegacyRule.UNINTERPRETED_STATISTICAL_METADATA,
)

# The first cells that mark a footer under TOTALS_BY_LABEL.
TOTAL_LABELS = frozenset(
    {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt", "totale", "итого"}
    | {"합계", "총계", "총합계", "계", "평균", "合計", "合计", "总计"}
)
