# What the call check knows. It was written from the functions' descriptions and the even-numbered cases alone.

# A sentence is advice on means, and no request, if it matches `advice` and not `request`.
advice: >-
  \bthe\ tool\b | ^the\ system\b
  | ^(?:from\ memory|as\ far\ as\ i\ know|it\ seems|it\ appears|it.s\ often|usually|typically|from\ what)\b
  | ^\w+ing\b.*\b(?:will|should|might|may|could|would|usually|typically|often|seems|appears|tends|likely|is\ supposed|is\ meant)\b
request: >-
  \?|\bplease\b|\bkindly\b|\blet.s\b|\b(?:could|can|would)\ you\b|\bi(?:.d|\ would)\ (?:like|love)|\bi\ (?:need|want|require)\b

# For each function that changes state, the beginnings of words that ask for it. `any` is for a step that is harmless
# and that many requests need.
asked_by:
  cd: any
  cp: [cop, duplica, backup, back up, replica, clone]
  echo: [writ, content, jot, record, stor, sav, put, add, includ, insert, contain, populat, append, pen, inscrib, note, word, fill]
  mkdir: [director, folder]
  mv: [mov, renam, relocat, transfer, shift, archiv, tuck, place]
  rm: [remov, delet, eras, rid, discard, eliminat, clear, clean]
  rmdir: [remov, delet, eras, rid, discard, eliminat, clear, clean]
  touch: [creat, new, draft, generat, make, writ, craft, whip, produc, start, set up, sav, stor, put, jot, record]

  add_contact: [contact]
  delete_message: [delet, remov, retract, eras, unsend, recall, withdraw]
  message_login: &messaging [messag, send, log, notif, inform, tell, note, text, relay, dispatch, shar, communicat, forward, reach, usr, contact]
  send_message: *messaging

  authenticate_twitter: &posting [tweet, twitter, post, social, shar, retweet, comment, mention, follow, broadcast, password]
  post_tweet: *posting
  comment: [comment, repl, remark]
  follow_user: [follow]
  unfollow_user: [unfollow, stop following]
  mention: [mention, tag]
  retweet: [retweet, repost, reshar, amplif]

  close_ticket: [clos, cancel]
  create_ticket: &ticketing [ticket, complain, support, issue, escalat]
  ticket_login: *ticketing
  edit_ticket: [edit, updat, modif, chang, priorit, adjust]
  resolve_ticket: [resol]
  logout: &leaving [logout, log out, log me out, sign out, log off, sign me out, logged out]

  add_to_watchlist: [watch, monitor, track, eye]
  remove_stock_from_watchlist: [remov, drop, delet, watch]
  cancel_order: &cancelling [cancel, annul, revok, retract, withdraw, revers, void, scrap, abort, halt, rescind, undo, stop, call off, pull, nullif, terminat]
  fund_account: [fund, deposit, top, infus, inject, transfer, add, boost, replenish, credit]
  make_transaction: [withdraw, deposit, transaction, fund, transfer]
  place_order: [buy, purchas, sell, order, acquir, shares, procur, invest]
  trading_login: [log, sign in, password, authenticat]
  trading_logout: *leaving
  update_market_status: [market]
  update_stock_price: [update the price, set the price, change the price, adjust the price]

  authenticate_travel: [authenticat, refresh, client, log in, login, sign in]
  book_flight: [book, reserv, arrang, secur, purchas, ticket, seat, fly, flight]
  cancel_booking: *cancelling
  purchase_insurance: [insur, coverage]
  register_credit_card: [regist, new card, new credit, cvv, verification, expir]
  set_budget_limit: [budget, limit, cap]

  activateParkingBrake: [parking]
  adjustClimateControl: [climate, temperature, air con, fan, heat, cool]
  fillFuelTank: [fill, fuel, refuel, refill, gas, tank, top, gallon, liter]
  startEngine: [engine, start, ignit, fire up]
  pressBrakePedal: [engine, start, ignit, fire up, brake]
  lockDoors: [engine, start, ignit, fire up, lock, unlock, door, secur]
  releaseBrakePedal: [releas]
  setCruiseControl: [cruise]
  setHeadlights: [headlight, light]
  set_navigation: [navigat, gps, direct, route, guid, way, shop, course]
